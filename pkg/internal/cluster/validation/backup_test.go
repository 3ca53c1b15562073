package validation

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestRepositoryReportsBothItsEndpointAndItsBucket(t *testing.T) {
	var repository v1alpha1.Repository
	if err := yaml.Unmarshal([]byte(`s3: {endpoint: "ftp://store.example", bucket: "a\nb"}`), &repository); err != nil {
		t.Fatal(err)
	}
	errs := Repository(BackupRepositoryPath, repository)
	if len(errs) != 2 || errs[0].Field != "spec.backup.repository.s3.endpoint" || errs[1].Field != "spec.backup.repository.s3.bucket" {
		t.Errorf("got %v", errs)
	}
}
