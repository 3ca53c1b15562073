//go:build slow

package agent

import (
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/consensus"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// The branch's member has the name of the source's, so only the mark tells the volumes apart.
func TestBranchTakesOnlyItsOwnClone(t *testing.T) {
	source := newCluster(t, configOf(1, 15)).withWALVolumes()
	source.start()
	primary := source.settled()
	source.write(primary.app())

	unmarked := newBranch(primary)
	unmarked.members[0].copyVolume(primary, func() {})
	unmarked.start()
	unmarked.members[0].awaitProblem(consensus.ReasonForeignVolume, "neither new, nor a clone")

	c := newBranch(primary)
	c.hold(primary, primary)
	p := c.members[0]
	p.copyVolume(primary, func() {})
	order := c.config.Branch
	c.config.Branch = nil
	c.tellAgents()
	c.start()
	if err := p.agent.Wait(); err == nil || !strings.Contains(p.logged(), "was cloned for a branch") {
		t.Fatalf("without being told of the branch, the agent ended with %v", err)
	}

	// The backup ends with the source's server. The clone then only spares the copying of what is unchanged.
	primary.stop()
	source.start()
	source.write(source.settled().app())
	c.config.Branch, c.acknowledged = order, source.acknowledged
	c.tellAgents()
	c.start()
	c.awaitBranched(agentapi.BranchFromBaseBackup, "no longer running")
	c.awaitRows()

	withWAL := newBranch(primary).withWALVolumes()
	withWAL.hold(primary, primary)
	withWAL.members[0].copyVolume(primary, func() {})
	withWAL.acknowledged = source.acknowledged
	withWAL.start()
	withWAL.awaitBranched(agentapi.BranchFromVolume, "")
	withWAL.awaitRows()
	withWAL.awaitWALOnVolumes()
	source.awaitRows()
}

func TestBranchWhoseScriptFailsAdmitsNobody(t *testing.T) {
	source := newCluster(t, configOf(1, 18))
	source.start()
	primary := source.settled()
	source.addPeople(primary)

	c := newBranch(primary, agentapi.Script{Database: "app", SQL: []string{"SELECT email::int FROM people"}, Field: "spec.branch"})
	c.start()
	p := c.members[0]
	p.awaitProblem(agentapi.ReasonScriptFailed, "spec.branch: sql[0] fails")
	if report := p.object().Annotations[naming.AnnotationReport]; strings.Contains(report, unmasked) {
		t.Errorf("the report quotes the data: %s", report)
	}
	for want, script := range map[string]agentapi.Script{
		"leaves a transaction open":    {Database: "app", SQL: []string{"BEGIN; " + maskPeople.SQL[0]}},
		"which the copy does not have": {Database: "ap", SQL: maskPeople.SQL},
	} {
		c.config.Scripts = []agentapi.Script{script}
		c.tellAgents()
		p.awaitProblem(agentapi.ReasonScriptFailed, want)
		wantError(t, p.logIn("app", branchPassword), "connection refused")
	}
	if c.record().SystemID != "" {
		t.Errorf("the record is %+v", c.record())
	}

	c.config.Scripts = []agentapi.Script{maskPeople}
	c.tellAgents()
	c.awaitBranched(agentapi.BranchFromBaseBackup, "").expectSQL("SELECT email FROM people", "user1")
}
