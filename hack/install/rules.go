package main

import (
	"errors"
	"slices"
	"strings"
)

type rule struct {
	APIGroups     []string `json:"apiGroups"`
	Resources     []string `json:"resources"`
	ResourceNames []string `json:"resourceNames,omitempty"`
	Verbs         []string `json:"verbs"`
}

// ruleSets are the operator's permissions. All is for one that watches all namespaces, and the rest for one that
// is confined.
type ruleSets struct {
	All []rule `json:"all"`
	// Watched holds in that namespace.
	Watched []rule `json:"watched"`
	// Outside is for what belongs to no namespace.
	Outside []rule `json:"outside"`
	// Several is what an operator for a list of namespaces needs besides.
	Several []rule `json:"several"`
}

// ownStatus stands for the name of the operator's own OperatorStatus. The chart and kustomize each put that in its place.
const ownStatus = "howdah"

func split(all []rule) (ruleSets, error) {
	if len(all) == 0 {
		return ruleSets{}, errors.New("operator/rbac.yaml has no ClusterRole howdah with rules")
	}
	sets := ruleSets{All: all}
	for _, whole := range all {
		watched, outside := whole, whole
		watched.Resources, outside.Resources = nil, nil
		for _, resource := range whole.Resources {
			switch base, _, _ := strings.Cut(resource, "/"); base {
			case "persistentvolumes":
				// With it, an operator that is confined could take the volumes of any namespace.
			case "namespaces", "clusterroles":
				// An operator for one namespace admits no tenant of another, and does not hold the ClusterRole howdah.
				several := whole
				several.Resources = []string{resource}
				sets.Several = append(sets.Several, several)
			case "operatorstatuses", "customresourcedefinitions", "nodes", "storageclasses":
				outside.Resources = append(outside.Resources, resource)
			default:
				watched.Resources = append(watched.Resources, resource)
			}
		}
		if watched.Resources != nil {
			sets.Watched = append(sets.Watched, watched)
		}
		if slices.Equal(outside.Resources, []string{"operatorstatuses/status"}) {
			outside.ResourceNames = []string{ownStatus}
		}
		if outside.Resources != nil {
			sets.Outside = append(sets.Outside, outside)
		}
	}
	return sets, nil
}
