package consensus

// A clone of a member's volume has that member's saved state, with which its holder would pass for the member. Only a mark that
// the member has written for one branch lets that branch discard the state, and nothing lets it keep it.

// BranchVolume is what an agent knows before it reads the saved state.
type BranchVolume struct {
	// Copying is set if the configuration says that the cluster is a branch whose copy is being made.
	Copying bool
	// Cloned is set if the volume has a source's mark for this cluster.
	Cloned bool
	// Claimed is set if an agent has already claimed the volume for this copy.
	Claimed bool
	// Unused is set if it has neither a saved state nor data.
	Unused bool
}

// VolumeStep is what an agent does about its volume before it reads the saved state.
type VolumeStep int

const (
	// VolumeLoad leaves the volume as it is.
	VolumeLoad VolumeStep = iota
	// VolumeClaim claims it for the branch's copy.
	VolumeClaim
	// VolumeTakeOver replaces the saved state with a new member's, claims the volume, and only then removes the mark.
	VolumeTakeOver
	// VolumeAwaitConfig ends the agent, whose configuration may be out of date.
	VolumeAwaitConfig
	// VolumeRefuse keeps the agent from ever using the volume.
	VolumeRefuse
)

// Step decides. After a crash in the middle of a step, it decides the same again.
func (v BranchVolume) Step() VolumeStep {
	if v.Cloned { //rule:clone-forgets-its-source
		if v.Copying {
			return VolumeTakeOver
		}
		return VolumeAwaitConfig
	}
	switch {
	case !v.Copying:
		return VolumeLoad
	case v.Claimed: //rule:branch-loads-only-its-own-volume
		return VolumeLoad
	case v.Unused: //rule:branch-claims-only-unused-volume
		return VolumeClaim
	}
	return VolumeRefuse
}
