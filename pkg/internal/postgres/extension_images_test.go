package postgres

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// pgvectorImage returns a real pgvector in CloudNativePG's layout, as the init container copies it.
func pgvectorImage(t *testing.T, major string) ExtensionImage {
	t.Helper()
	builds, _ := filepath.Glob(filepath.Join(releases[major].dir, "../../pgvector-"+major+"-*"))
	if len(builds) == 0 {
		t.Fatal("pgvector is missing: run hack/deps.sh test")
	}
	build, image := slices.Max(builds), ExtensionImage{Name: "pgvector", Root: t.TempDir()}
	must(t, copyTree(build+"/share/extension", image.Root+"/share/extension"))
	must(t, os.Mkdir(image.Root+"/lib", 0o755))
	must(t, copyFile(build+"/lib/vector.so", image.Root+"/lib/vector.so"))
	copied := ExtensionImage{Name: image.Name, Root: t.TempDir()}
	must(t, image.CopyTo(copied.Root))
	return copied
}

// relocatable returns a release that finds its directories from where it runs, as an ordinary build does. conda's does
// not: it was compiled for a prefix of 255 characters, whose length the compiler built in, and which conda shortened
// when it installed the programs. Leading slashes restore the length.
func relocatable(t *testing.T, major string) release {
	t.Helper()
	r, home := releases[major], t.TempDir()
	prefix := filepath.Dir(r.dir)
	padding := 255 - len(prefix)
	must(t, copyTree(r.dir, home+"/bin"))
	for _, name := range []string{"postgres", "pg_config"} {
		program, err := os.ReadFile(r.program(name))
		must(t, err)
		for _, dir := range []string{"/bin", "/lib", "/share"} {
			program = bytes.ReplaceAll(program, []byte(prefix+dir+strings.Repeat("\x00", padding)),
				[]byte(strings.Repeat("/", padding)+prefix+dir))
		}
		must(t, os.WriteFile(home+"/bin/"+name, program, 0o755))
	}
	must(t, os.Symlink(prefix+"/lib", home+"/lib"))
	must(t, os.Symlink(prefix+"/share", home+"/share"))
	r.dir = home + "/bin"
	return r
}

func withExtensions(t *testing.T, r release, images ...ExtensionImage) release {
	t.Helper()
	dir := t.TempDir()
	must(t, r.LinkExtensions(t.Context(), dir, images))
	var err error
	r.Installation, err = FindWithExtensions(t.Context(), dir)
	must(t, err)
	return r
}

func TestExtensionImagesThroughAnUpgrade(t *testing.T) {
	t.Parallel()
	const nearest = `SELECT string_agg(id::text, ' ') FROM (SELECT id FROM items ORDER BY v <-> '[0.3,0.2,0.1]' LIMIT 10) found`
	const byIndex = `SET search_path = public; SET enable_seqscan = off; BEGIN; ` + nearest
	oldRelease, oldImage := relocatable(t, "17"), pgvectorImage(t, "17")
	old := newNode(t, withExtensions(t, oldRelease, oldImage)).start(false)
	old.sql(`SET search_path = public; CREATE EXTENSION vector; CREATE EXTENSION pg_trgm;
		CREATE TABLE items AS SELECT id, ARRAY[sin(id), cos(id * 3), sin(id * 7)]::vector(3) v FROM generate_series(1, 500) id;
		CREATE INDEX items_v ON items USING hnsw (v vector_l2_ops)`)
	want := old.sql(byIndex)
	old.shutDown()

	formerDir := t.TempDir()
	must(t, os.MkdirAll(oldImage.Root+"/share/proj", 0o755))
	must(t, oldRelease.CopyTo(t.Context(), formerDir))
	must(t, LinkFormerExtensions(t.Context(), formerDir, []ExtensionImage{oldImage}))
	var err error
	old.Installation, err = FindFormer(t.Context(), formerDir)
	must(t, err)
	old.start(false).want(byIndex, want)
	old.shutDown()
	if environment := old.command("postgres").Env; !slices.Contains(environment, "PROJ_DATA="+formerDir+"/data/PROJ_DATA") {
		t.Errorf("the old version's environment is %q", environment)
	}

	upgraded := emptyNode(t, withExtensions(t, relocatable(t, "18"), pgvectorImage(t, "18")))
	for installation, want := range map[Installation]string{upgraded.Installation: "", releases["18"].Installation: "vector"} {
		missing, err := installation.MissingExtension(t.Context(), []string{"pg_trgm", "vector"})
		if must(t, err); missing != want {
			t.Errorf("%s lacks %q, want %q", installation.dir, missing, want)
		}
	}
	u := Upgrade{Old: old.Instance, New: upgraded.Instance, StallTimeout: time.Minute}
	u.Old.RunDir = u.New.RunDir
	must(t, u.Prepare(t.Context()))
	_, err = u.Run(t.Context())
	must(t, err)

	upgraded.start(false).want(byIndex, want)
	upgraded.want(byIndex+`; SELECT pg_stat_get_xact_numscans('items_v'::regclass)`, "1")
	upgraded.want(`SHOW extension_control_path`, upgraded.controlDir()+":$system")
	upgraded.want(`SET search_path = public;
		DROP EXTENSION vector CASCADE; CREATE EXTENSION vector; LOAD '$libdir/vector'; CREATE EXTENSION citext;
		SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'`, "1")
}

func TestExtensionImagesAreChecked(t *testing.T) {
	t.Parallel()
	// patched renames what the library asks of the C library, which is how another distribution's build differs.
	patched := func(from, to string) ExtensionImage {
		image := pgvectorImage(t, "17")
		library, err := os.ReadFile(image.Root + "/lib/vector.so")
		must(t, err)
		must(t, os.WriteFile(image.Root+"/lib/vector.so", bytes.ReplaceAll(library, []byte(from), []byte(to)), 0o755))
		return image
	}
	debian := ExtensionImage{Root: t.TempDir()}
	for from, to := range map[string]string{"/lib": "/usr/lib/postgresql/17/lib", "/share": "/usr/share/postgresql/17"} {
		must(t, copyTree(pgvectorImage(t, "17").Root+from, debian.Root+to))
	}
	// As PostGIS does, it brings a system library that the server's image lacks.
	needy := ExtensionImage{Root: t.TempDir()}
	build := exec.Command("sh", "-ec", `mkdir -p lib system share/proj; touch share/proj/proj.db
		echo 'int area(void) { return 1; }' | gcc -xc -shared -fPIC -o system/libshapes.so.1 -
		echo 'int area(void); int f(void) { return area(); }' | gcc -xc -shared -fPIC -o lib/shapes.so - -Lsystem -l:libshapes.so.1`)
	build.Dir = needy.Root
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	server := pgvectorImage(t, "17")
	must(t, copyFile(server.Root+"/lib/vector.so", server.Root+"/lib/plpgsql.so"))

	dir := t.TempDir()
	r := relocatable(t, "17")
	linked, err := r.relocate(t.Context(), dir)
	must(t, err)
	for _, tc := range []struct {
		image ExtensionImage
		want  string
	}{
		{pgvectorImage(t, "18"), "vector.so is built for PostgreSQL 18, and the server is of version 17"},
		{patched("libc.so.6", "libc.musl"), "is built for the C library musl, and the cluster's image has glibc"},
		{patched("GLIBC_2.2.5", "GLIBC_9.9.9"), "GLIBC_9.9.9' not found"},
		{ExtensionImage{Root: t.TempDir()}, "it has no extension in share or usr/share/postgresql/17"},
		{ExtensionImage{Root: debian.Root, Modules: []string{"modules"}}, "no files in the directory modules"},
		{ExtensionImage{Root: needy.Root, Libraries: []string{"lib"}}, "shapes.so cannot be loaded: libshapes.so.1"},
		{server, "it holds a whole PostgreSQL server"},
		{needy, ""},
		{debian, ""},
		{ExtensionImage{Root: debian.Root, Share: []string{"/usr/share/postgresql/17/"}, Modules: []string{"/usr/lib/postgresql/17/lib"}}, ""},
	} {
		must(t, linked.link(t.Context(), dir, []ExtensionImage{tc.image}))
		if err := linked.checkExtensionImage(t.Context(), tc.image); tc.want == "" {
			must(t, err)
		} else {
			wantError(t, err, tc.want)
		}
	}
	if environment := linked.command("postgres").Env; !slices.Contains(environment, "PROJ_DATA="+dir+"/data/PROJ_DATA") {
		t.Errorf("the server's environment is %q", environment)
	}

	wantError(t, r.LinkExtensions(t.Context(), dir, []ExtensionImage{pgvectorImage(t, "18")}),
		"extension image pgvector: vector.so is built for PostgreSQL 18")
	wantError(t, releases["17"].LinkExtensions(t.Context(), dir, []ExtensionImage{debian}), "is not relocatable")
	if found, _ := FindWithExtensions(t.Context(), dir); found.extensionsDir != "" {
		t.Errorf("a refused image left the installation %+v", found)
	}
}
