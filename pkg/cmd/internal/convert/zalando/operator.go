package zalando

import (
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

func operatorConfiguration(*source.Document) report.Finding {
	return report.Dropped("it configures the old operator. Compare it with the new cluster's spec")
}

// configurations returns the old operator's settings, which are in an OperatorConfiguration or in a ConfigMap.
func (c cluster) configurations() (found []*source.Field) {
	for _, d := range c.All(group, "OperatorConfiguration") {
		found = append(found, d.Root.At("configuration"))
	}
	telling := strings.Fields(`pod_environment_configmap pod_environment_secret secret_name_template wal_s3_bucket wal_gs_bucket
		wal_az_storage_account`)
	for _, d := range c.All("", "ConfigMap") {
		data := d.Root.At("data")
		if isSpilo(data.At("docker_image").Peek()) || slices.ContainsFunc(telling, func(key string) bool { return data.At(key) != nil }) {
			d.UseWhole()
			d.Note("", operatorConfiguration(d))
			found = append(found, data)
		}
	}
	return found
}

// setting takes its path in an OperatorConfiguration. A ConfigMap has only the last key. It is nil if it is not set.
func (c cluster) setting(path string) *source.Field {
	for _, given := range c.operator {
		for _, setting := range []*source.Field{given.At(path), given.At(path[strings.LastIndex(path, ".")+1:])} {
			if setting.Peek() != "" {
				return setting
			}
		}
	}
	return nil
}
