package simulation_test

// A mutant is package consensus with one rule broken. The rule is the line that is marked //rule:name.
type mutant struct {
	rule   string
	mutate mutation
	// variant tells apart several mutants of one rule.
	variant string
}

func (m mutant) name() string { return m.rule + m.variant }

// safetyMutants must each break a guarantee. A cluster that is merely stuck does not count.
var safetyMutants = []mutant{
	// Elections.
	{rule: "quorum-size", mutate: minusOne},
	{rule: "timeline-compared-first", mutate: swapArguments},
	{rule: "winner-is-as-far-as-voters", mutate: toTrue},
	{rule: "only-primary-decides-alone", mutate: toTrue},
	{rule: "report-is-for-one-term", mutate: toTrue},
	{rule: "only-fenced-member-reports", mutate: toFalse},
	{rule: "term-saved-before-report", mutate: followWith("if r.Open { m.durable.Record, m.unsaved = r, false }")},
	{rule: "failed-save-does-not-count", mutate: toTrue},
	{rule: "failed-update-does-not-count", mutate: toTrue},
	{rule: "election-keeps-sync-quorum", mutate: followWith("r.RequiredStandbys = len(r.Voters) - 1")},
	{rule: "history-checked-before-following", mutate: toTrue},
	{rule: "timeline-has-an-end", mutate: toTrue},

	// The synchronous quorum.
	{rule: "record-relaxes-first", mutate: toFalse},
	{rule: "update-before-cancelling-tightening", mutate: toFalse},
	{rule: "postgres-tightens-first", mutate: replaceWith("f.saved.Record.SyncQuorum")},
	{rule: "barrier-before-record-tightens", mutate: replaceWith("f.leadership.barrier != 0")},
	{rule: "barrier-counts-new-voters", mutate: replaceWith("f.saved.Record.Voters")},
	{rule: "senders-reload-before-barrier", mutate: toFalse},
	{rule: "checkpoint-before-first-barrier", mutate: toFalse},
	{rule: "barrier-before-clients", mutate: toFalse},
	{rule: "required-needs-standby", mutate: toFalse},
	{
		rule: "required-needs-standby", variant: "-in-record",
		mutate: replaceWith("f.saved.Enforced.RequiredStandbys < v.Config.minRequiredStandbys()"),
	},
	{rule: "required-never-relaxes-to-one-disk", mutate: toZero},
	{rule: "enforce-before-promotion", mutate: toFalse},

	// A lost record.
	{rule: "wiped-member-is-another-voter", mutate: replaceWith("h.Self.Member == voter.Member")},
	{rule: "copy-counts-once-offered", mutate: toTrue},
	{rule: "record-rebuild-needs-all-voters", mutate: toFalse},
	{rule: "record-rebuild-takes-newest", mutate: replaceWith("!newest.Exists()")},
	{rule: "bootstrap-needs-empty-volumes", mutate: toFalse},
	{rule: "bootstrap-needs-every-member", mutate: toFalse},
	{rule: "no-second-bootstrap", mutate: toFalse},

	// Volumes that are restored, foreign or promoted by hand.
	{rule: "restored-primary-waits-for-record", mutate: toFalse},
	{rule: "restored-primary-must-win-again", mutate: toFalse},
	{rule: "restore-needs-all-voters", mutate: toFalse},
	{rule: "restore-winner-requires-no-standby", mutate: remove},
	{rule: "restore-begins-lineage", mutate: remove},
	{rule: "standby-ahead-is-kept", mutate: toFalse},
	{rule: "foreign-volume-is-kept", mutate: toTrue},
	{rule: "promotion-by-hand-is-noticed", mutate: toFalse},
	{rule: "promoted-by-hand-is-cloned", mutate: toFalse},
	{rule: "new-claim-changes-identity", mutate: toFalse},
	{rule: "lost-wal-changes-identity", mutate: toFalse},
	{rule: "crashed-primary-in-new-pod-is-elected", mutate: toFalse},
	{rule: "winner-has-acknowledged-wal", mutate: toFalse},
	{rule: "follow-only-acknowledged-wal", mutate: toFalse},
	{rule: "forced-term-skips-unknown", mutate: remove},

	// The volume for WAL.
	{rule: "other-wal-changes-identity", mutate: toFalse},
	{rule: "new-wal-claim-changes-identity", mutate: toFalse},
	{rule: "primarys-snapshots-are-refused", mutate: toTrue},
	{rule: "data-without-wal-is-set-aside", mutate: toFalse},
	{rule: "unused-wal-is-set-aside", mutate: replaceWith("AdoptWAL{DiscardUnused: primaryHasAll || copies}")},
	{rule: "earlier-clusters-wal-is-set-aside", mutate: toTrue},

	// Replacing a member's data.
	{rule: "data-marked-before-replacement", mutate: toFalse},
	{rule: "touched-data-stays-marked", mutate: remove},
	{rule: "diverged-data-is-set-aside", mutate: toFalse},
	{rule: "cancelled-commit-is-set-aside", mutate: toFalse},
	{rule: "one-rebuild-at-a-time", mutate: toFalse},
	{rule: "last-copy-is-kept", mutate: toFalse},
	{rule: "old-copy-outlasts-clone", mutate: toTrue},

	// Branches.
	{rule: "clone-forgets-its-source", mutate: toFalse},
	{rule: "clone-forgets-its-source", variant: "-only-if-marked", mutate: replaceWith("v.Cloned || v.Copying && !v.Unused")},
	{rule: "branch-loads-only-its-own-volume", mutate: toTrue},
	{rule: "branch-claims-only-unused-volume", mutate: toTrue},

	// Standby clusters.
	{rule: "only-copy-is-set-aside", mutate: toFalse},
	{rule: "promotion-needs-answer", mutate: remove},
	{rule: "promotion-needs-all-wal", mutate: remove},
	{rule: "promotion-needs-idle-source", mutate: remove},
	{rule: "promotion-winner-has-source-wal", mutate: remove},
	{rule: "stopped-source-is-silent", mutate: toTrue},
	{rule: "stopped-source-ends-here", mutate: toTrue},

	// Major upgrades.
	{rule: "upgrade-abandoned-once-term-ends", mutate: replaceWith("u.updateRetryAt != 0 || !u.leads()")},
	{rule: "only-member-keeps-old-version", mutate: toFalse},
	{rule: "rollback-standby-keeps-old-version", mutate: toFalse},
	{rule: "old-version-outlasts-fallback", mutate: toTrue},
	{rule: "old-version-restored-once-recorded", mutate: replaceWith("kept.Filled")},
	{rule: "fallback-ends-before-clients", mutate: toFalse},
	{rule: "linked-fallback-ends-before-promotion", mutate: toFalse},
	{rule: "promotion-by-hand-ends-linked-fallback", mutate: toFalse},
	{rule: "link-needs-last-checkpoint", mutate: toFalse},
	{rule: "only-rollback-standby-rolls-back", mutate: toFalse},
	{rule: "linked-rollback-standby-does-not-follow", mutate: toFalse},
	{rule: "released-directory-is-not-restored", mutate: replaceWith("kept.Released && !rolledBack")},
}

// livenessMutants must each leave a cluster stuck.
var livenessMutants = []mutant{
	{rule: "deposed-primary-stops", mutate: toFalse},
	{rule: "interrupted-winner-resigns", mutate: toFalse},
	{rule: "unused-history-files-are-dropped", mutate: toFalse},
	{rule: "old-read-is-repeated", mutate: toFalse},
	{rule: "offer-counts-once", mutate: toFalse},
	{rule: "fresh-copy-gets-own-tries", mutate: toTrue},
	{rule: "first-term-is-restored-timeline", mutate: remove},
	{rule: "old-promotion-by-hand-is-noticed", mutate: toFalse},
	{rule: "forgotten-save-changes-identity", mutate: toFalse},
	{rule: "primary-without-acknowledged-wal-stops", mutate: toFalse},
	{rule: "old-copy-yields-only-to-another", mutate: toTrue},
	{rule: "old-copy-is-restored", mutate: toFalse},
	{rule: "diverged-source-is-copied-again", mutate: toFalse},
	{rule: "promoted-by-hand-does-not-win", mutate: toFalse},
	{rule: "upgrade-adopted-once-recorded", mutate: toTrue},
	{rule: "fallback-ends-for-linked-standby", mutate: toTrue},
	{rule: "voter-without-data-abstains", mutate: remove},
	{rule: "returned-wal-restores-voter", mutate: toFalse},
	{rule: "slow-member-gets-longer-timeout", mutate: toFalse},
}
