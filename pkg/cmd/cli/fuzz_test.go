package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

func addFiles(f *testing.F, pattern string) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		f.Fatalf("no file matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			f.Add(document)
		}
	}
}

func FuzzValidate(f *testing.F) {
	addFiles(f, "../../../manifests/examples/*.yaml")
	f.Add("{kind: List, items: [&a {<<: {kind: List}, items: [~]}, *a]}")
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := manifest.Read("file", strings.NewReader(text))
		for _, d := range documents {
			stored, errs := manifest.Check(d.Object, nil)
			if len(errs) == 0 {
				_, errs = manifest.Check(stored, stored)
				if len(errs) > 0 {
					t.Errorf("it is valid, and then cannot be applied again: %v", errs)
				}
			}
			for _, invalid := range errs {
				if invalid.Message == "" || d.Line(invalid.Field) < 1 {
					t.Errorf("got %+v at line %d", invalid, d.Line(invalid.Field))
				}
			}
		}
	})
}

func FuzzConvert(f *testing.F) {
	addFiles(f, "testdata/convert/*.yaml")
	f.Add(`{apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: a}, spec: {users: {"": [], "a\nb: c": []}, connectionPooler: {mode: é}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := manifest.Read("file", strings.NewReader(text))
		result, _ := convert.Convert(documents, convert.Options{Follow: len(text)%2 == 0})
		for _, cluster := range result.Manifests {
			written, err := manifest.Read("result", bytes.NewReader(cluster.YAML))
			if err != nil || len(written) != 1 {
				t.Fatalf("got %d documents, %v:\n%s", len(written), err, cluster.YAML)
			}
			asYAML, _ := json.Marshal(written[0].Object)
			asJSON, _ := json.Marshal(cluster.Object)
			if !bytes.Equal(asYAML, asJSON) {
				t.Errorf("%s\nshould mean\n%s", cluster.YAML, asJSON)
			}
			// One with a variable is valid only once that is replaced.
			if _, errs := manifest.Check(written[0].Object, nil); len(errs) > 0 && written[0].Ours() && !bytes.Contains(asJSON, []byte("${")) {
				t.Errorf("the errors are %v, of\n%s", errs, cluster.YAML)
			}
		}
	})
}
