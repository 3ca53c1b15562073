package postgres

import "testing"

func TestRenewSystemID(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		n := newNode(t, r).start(false)
		n.sql("CREATE TABLE public.kept AS SELECT 7 AS n")
		before, err := n.Control(t.Context(), n.Data)
		must(t, err)
		_, err = n.RenewSystemID(t.Context())
		wantError(t, err, "not shut down cleanly")

		n.shutDown()
		after, err := n.RenewSystemID(t.Context())
		must(t, err)
		if after.SystemID == before.SystemID || after.Timeline != before.Timeline || after.Checksums != before.Checksums || !after.ShutDown {
			t.Fatalf("the control file was %+v, and is %+v", before, after)
		}
		n.start(true)
		n.want("SELECT n FROM public.kept", "7")
		n.want("SELECT system_identifier FROM pg_control_system()", after.SystemID)
	})
}
