package consensus

import "testing"

func TestVolumeThatIsLeftIsKeptUntilThePrimaryAllowsRebuilds(t *testing.T) {
	for name, lose := range map[string]func(Saved) Saved{
		"the WAL": func(s Saved) Saved { return s.WithWAL(false, "new") },
		"the data": func(s Saved) Saved {
			return Saved{Self: Voter{Member: "b", ID: "new"}, Record: s.Record, Data: DataEmpty}
		},
	} {
		t.Run("it loses "+name, func(t *testing.T) {
			before, v := pairInTerm("b")
			saved := lose(before.Saved())
			saved.VolumePod = v.Pod
			m := NewMember(saved)
			v.Server, v.WAL = Server{}, WALVolume{Mounted: true, UsedBy: saved.Record.Cluster()}
			if action := firstAction(m, &v, func(v *View) { v.Peers[0].MayRebuild = false }); action != nil {
				t.Fatalf("before the primary allows it: %#v", action)
			}

			for range 5 {
				action := firstAction(m, &v, func(v *View) { v.Peers[0].MayRebuild = true })
				if action == (AdoptWAL{DiscardUnused: true}) {
					return
				}
				m.Done(v.Now, action, Outcome{})
			}
			t.Error("the volume for WAL is never cleared")
		})
	}
}
