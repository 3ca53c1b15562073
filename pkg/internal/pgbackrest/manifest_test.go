package pgbackrest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestManifestSharesFilesAmongDatabases(t *testing.T) {
	manifest, err := parseManifest(strings.NewReader(`[db]
[a]={"x={"db-id":16384,"db-last-system-id":4}
dropped={"db-id":16386,"db-last-system-id":4}
other={"db-id":16385,"db-last-system-id":4}
postgres={"db-id":5,"db-last-system-id":4}

[target:file]
pg_data/base/16384/1259={"checksum":"0a","size":100,"timestamp":1}
pg_data/base/16384/PG_VERSION={"size":3}
pg_data/base/16385/PG_VERSION={"size":3}
pg_data/base/5/PG_VERSION={"size":3}
pg_data/global/pg_control={"size":8}
pg_tblspc/17000/PG_17_202406281/16385/17001={"size":1000}

[target:file:default]
mode="0600"
`))
	want := Manifest{Databases: []BackedUpDatabase{{16384, `[a]={"x`, 103}, {16385, "other", 1003}}, SharedBytes: 11, Files: 6}
	if diff := cmp.Diff(want, manifest); diff != "" || err != nil {
		t.Fatalf("%v (-want +got):\n%s", err, diff)
	}
	plan, bytes := manifest.Only(Plan{}, func(d BackedUpDatabase) bool { return d.OID == 16384 })
	if bytes != 114 || !cmp.Equal(plan.Excluded, []uint32{16385}) {
		t.Errorf("%d bytes are copied, without %v", bytes, plan.Excluded)
	}
}
