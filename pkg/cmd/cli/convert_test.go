package cli

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/manifest"
)

const acceptAll = "--accept-loss=backups,extensions,passwords,access"

func TestConvert(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/convert/*.yaml")) {
		var all transcript
		for _, flags := range [][]string{{"-v"}, {"--follow"}} {
			got := offline("", append([]string{"convert", acceptAll, "-f", path}, flags...)...)
			all.add(strings.Join(append([]string{"convert"}, flags...), " "), got)
			if check := offline(got.stdout, "validate", "-f", "-"); got.code == 0 && check.code != 0 {
				t.Errorf("%s %s: %s", path, flags, check.stderr)
			}
		}
		all.compare(t, strings.TrimSuffix(strings.TrimPrefix(path, "testdata/"), ".yaml"))
	}
}

func TestConvertWritesNoManifestUntilEachLossIsAccepted(t *testing.T) {
	const old = `{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: a}, spec: {imageName: "a:17", storage: {size: 1Gi},
		logLevel: info, backup: {volumeSnapshot: {className: csi}}, postgresql: {pg_hba: [host all all all pam]}}}`
	for _, c := range []struct {
		flags  string
		code   int
		stderr string
	}{
		{"", ExitLoss, "add --accept-loss=backups,access"},
		{"--accept-loss=backups -o json", ExitLoss, "add --accept-loss=access"},
		{"--accept-loss=backups,access", 0, "1 field. -v lists them"},
		{"--accept-loss=backups,access -v", 0, "spec.logLevel"},
		{"--accept-loss=backups,access -v 2", 0, "spec.logLevel"},
		{"--accept-loss=all", ExitUsage, "takes only backups"},
	} {
		got := offline(old, strings.Fields("convert -f - "+c.flags)...)
		leads := strings.HasPrefix(got.stderr, "Lost:\n") || c.code == ExitUsage
		if got.code != c.code || (got.stdout != "") != (c.code == 0) || !leads || !strings.Contains(got.stderr, c.stderr) {
			t.Errorf("%s: got %+v", c.flags, got)
		}
	}
}

// TestConvertDropsNothingSilently replaces each value of the fixtures with nonsense in turn. The result must be valid,
// and must either differ or come with another note.
func TestConvertDropsNothingSilently(t *testing.T) {
	for _, path := range []string{"testdata/convert/zalando.yaml", "testdata/convert/cnpg.yaml", "testdata/convert/crunchy.yaml"} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			documents := must(manifest.Load([]string{path}, nil))
			clean := must(convert.Convert(documents, convert.Options{}))
			for _, d := range documents {
				spoil(d.Object["spec"], "spec", func(field string) {
					got, err := convert.Convert(documents, convert.Options{})
					if err != nil {
						t.Fatalf("%s: %v", field, err)
					}
					told := slices.ContainsFunc(got.Notes, func(n report.Note) bool {
						return n.Document == d.Title() && strings.HasPrefix(field, n.Field) && n.Field != ""
					})
					if reflect.DeepEqual(got, clean) && !told {
						t.Errorf("%s: %s was dropped silently", d.Title(), field)
					}
				})
			}
		})
	}
}

// spoil calls try with each scalar replaced by nonsense.
func spoil(value any, path string, try func(field string)) {
	each := func(inner any, path string, set func(any)) {
		switch inner.(type) {
		case map[string]any, []any:
			spoil(inner, path, try)
		default:
			set("Not sense!")
			try(path)
			set(inner)
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			each(inner, path+"."+key, func(v any) { value[key] = v })
		}
	case []any:
		for i, inner := range value {
			each(inner, fmt.Sprintf("%s[%d]", path, i), func(v any) { value[i] = v })
		}
	}
}
