//go:build lab

package main

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestPlainManifest(t *testing.T) {
	manifest, err := plainManifest()
	if err != nil {
		t.Fatal(err)
	}
	var scripts string
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		if !strings.Contains(document, "kind: Pod\n") {
			continue
		}
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(document), &pod); err != nil {
			t.Fatal(err)
		}
		scripts += pod.Spec.Containers[0].Command[2]
	}
	if strings.Count(scripts, "initdb ") != 1 || strings.Count(scripts, "pg_basebackup ") != 2 {
		t.Errorf("want one primary and two standbys, and the pods run:\n%s", scripts)
	}
}
