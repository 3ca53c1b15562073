package validation

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// PartialRestore reads a PGRestore's spec, and works out its names in PostgreSQL. It leaves out what depends on the cluster.
func PartialRestore(restore *v1alpha1.PGRestore, mark string) (agentapi.PartialRestore, field.ErrorList) {
	spec, path := &restore.Spec, field.NewPath("spec")
	r := agentapi.PartialRestore{
		Mark: mark, Database: string(spec.Database), Dump: spec.Dump, FromCopy: string(spec.FromCopy),
		CopyName: string(spec.CopyName), Replace: spec.Replace,
	}
	var errs field.ErrorList
	if r.Target, errs = RestoreTarget(spec.Target); len(errs) > 0 {
		return r, invalid(path.Child("target"), "%s", errs[0].Detail)
	}
	if ref := spec.DatabaseRef; ref != nil {
		names := naming.TenantOf(restore.Namespace, ref.Name)
		r.Database, r.Tenant = string(names), restore.Namespace+"/"+ref.Name
		for _, name := range []*string{&r.CopyName, &r.FromCopy} {
			if *name != "" && *name != r.Database && spec.Table == "" {
				*name = names.Copy(*name)
			}
		}
	}
	if spec.Table != "" {
		var err error
		if r.Schema, r.Table, err = postgres.ParseTableName(spec.Table); err != nil {
			return r, invalid(path.Child("table"), "%v", err)
		}
	}
	original := cmp.Or(r.Table, r.Database)
	r.CopyName = cmp.Or(r.CopyName, naming.DefaultCopy(original, mark, r.Replace))
	for _, name := range [][2]string{{"database", r.Database}, {"copyName", r.CopyName}, {"fromCopy", r.FromCopy}} {
		if len(name[1]) > naming.MaxPostgresName {
			return r, invalid(path.Child(name[0]), "%s has more than %d bytes", name[1], naming.MaxPostgresName)
		}
	}
	if r.CopyName == original && (r.Replace || r.Tenant != "" && r.Table == "") {
		return r, invalid(path.Child("copyName"), "must differ from the original's name. To restore under that, set only replace")
	}
	return r, nil
}
