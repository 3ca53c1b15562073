package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// An image's own directories are read-only. Before version 18 no setting adds another, and even on 18 pg_upgrade and LOAD
// look for $libdir/NAME nowhere else. But PostgreSQL finds its directories relative to its programs. So with extension
// images it runs from a copy of its programs, amid links to its own files and to the extensions':
//
//	root/      the programs and the links, at their own paths
//	share/     from version 18 on, links to control files and scripts, for extension_control_path
//	lib/       links to the system libraries that the extensions bring
//	data/      links to the data of those libraries, each named after the environment variable that points to it
//	programs   a link to the programs in root, made last

// dataVariables has the directories in which PostGIS's libraries keep their data. Without them, a coordinate
// transformation fails.
var dataVariables = map[string]string{"proj": "PROJ_DATA", "gdal": "GDAL_DATA"}

// ExtensionImage is the files of an image that holds extensions.
type ExtensionImage struct {
	// Name is for messages, and Root is where the files are.
	Name, Root string
	// Share, Modules and Libraries are directories below Root, of control files, of libraries that PostgreSQL loads, and
	// of system libraries. Each must exist. An empty list stands for those of CloudNativePG's layout and of Debian's.
	Share, Modules, Libraries []string
}

// withDefaults takes a major version, or a pattern for one.
func (e ExtensionImage) withDefaults(major string) ExtensionImage {
	if len(e.Share) == 0 {
		e.Share = []string{"share", "usr/share/postgresql/" + major}
	}
	if len(e.Modules) == 0 {
		e.Modules = []string{"lib", "usr/lib/postgresql/" + major + "/lib"}
	}
	if len(e.Libraries) == 0 {
		e.Libraries = []string{"system"}
	}
	return e
}

// find returns the paths that match a pattern in any of those directories.
func (e ExtensionImage) find(dirs []string, pattern string) (paths []string) {
	for _, dir := range dirs {
		found, _ := filepath.Glob(filepath.Join(e.Root, dir, pattern)) // the API admits no bracket in a directory
		paths = append(paths, found...)
	}
	return paths
}

// CopyTo copies the image's directories to the same paths below dir. It leaves it to LinkExtensions to miss one.
func (e ExtensionImage) CopyTo(dir string) error {
	e = e.withDefaults("*")
	for _, source := range e.find(slices.Concat(e.Share, e.Modules, e.Libraries), "") {
		if err := copyTree(source, filepath.Join(dir, strings.TrimPrefix(source, e.Root))); err != nil {
			return err
		}
	}
	return nil
}

// LinkExtensions fills dir with an installation that has the images' extensions too, where FindWithExtensions finds it.
// It fails if PostgreSQL could not use one of the images.
func (in Installation) LinkExtensions(ctx context.Context, dir string, images []ExtensionImage) error {
	for _, name := range []string{"programs", "root", "share", "lib", "data"} { // an init container may run again
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	linked, err := in.relocate(ctx, dir)
	if err != nil {
		return err
	}
	if err := linked.link(ctx, dir, images); err != nil {
		return err
	}
	for _, image := range images {
		if err := linked.checkExtensionImage(ctx, image); err != nil {
			return fmt.Errorf("extension image %s: %w", image.Name, err)
		}
	}
	return os.Symlink(filepath.Join("root", in.dir), filepath.Join(dir, "programs"))
}

// relocate returns a copy of the programs below dir, which has links to the rest of the installation.
func (in Installation) relocate(ctx context.Context, dir string) (Installation, error) {
	root := filepath.Join(dir, "root")
	moved := Installation{Version: in.Version, dir: filepath.Join(root, in.dir), extensionsDir: dir}
	modules, share, err := in.extensionDirectories(ctx)
	if err != nil {
		return moved, err
	}
	for _, tree := range []string{modules, share} {
		if err := linkTree(tree, func(name string) string { return filepath.Join(root, tree, name) }); err != nil {
			return moved, err
		}
	}
	if err := copyTree(in.dir, moved.dir); err != nil {
		return moved, err
	}
	movedModules, movedShare, err := moved.extensionDirectories(ctx)
	if err == nil && (movedModules == modules || movedShare == share) {
		err = errors.New("the image's PostgreSQL is not relocatable, so it cannot use spec.extensionImages. " +
			"Set spec.image to an image that has the extensions")
	}
	return moved, err
}

func (in Installation) extensionDirectories(ctx context.Context) (modules, share string, err error) {
	if modules, err = in.directory(ctx, "--pkglibdir"); err != nil {
		return "", "", err
	}
	share, err = in.directory(ctx, "--sharedir")
	return modules, share, err
}

// LinkFormerExtensions adds the images' extensions to the installation that CopyTo has left in dir. It runs in the old
// image, whose libraries they may need.
func LinkFormerExtensions(ctx context.Context, dir string, images []ExtensionImage) error {
	if len(images) == 0 {
		return nil
	}
	former, err := FindFormer(ctx, dir)
	if err != nil {
		return err
	}
	var files []string
	for _, image := range images {
		image = image.withDefaults(strconv.Itoa(former.Version.Major))
		files = append(files, image.find(slices.Concat(image.Modules, image.Libraries), "*.so*")...)
	}
	libraries := filepath.Join(dir, "lib")
	for name, path := range librariesOf(ctx, files, libraries) {
		if err := copyFile(path, filepath.Join(libraries, name)); err != nil {
			return err
		}
	}
	return former.link(ctx, dir, images)
}

// link adds the images' files to an installation that lies in dir. Of two files with one name, that of the first image
// is used, and the installation's own comes last.
func (in Installation) link(ctx context.Context, dir string, images []ExtensionImage) error {
	modules, share, err := in.extensionDirectories(ctx)
	if err != nil {
		return err
	}
	inShare := func(name string) string {
		if control := in.controlDir(); control != "" && strings.HasPrefix(name, "extension/") {
			return filepath.Join(control, name)
		}
		return filepath.Join(share, name)
	}
	links := map[string]string{}
	for _, image := range slices.Backward(images) {
		image = image.withDefaults(strconv.Itoa(in.Version.Major))
		for _, tree := range image.find(image.Share, "") {
			if err := linkTree(tree, inShare); err != nil {
				return err
			}
		}
		for _, tree := range image.find(image.Modules, "") {
			if err := linkTree(tree, func(name string) string { return filepath.Join(modules, name) }); err != nil {
				return err
			}
		}
		for _, library := range image.find(image.Libraries, "*") {
			links[filepath.Join(dir, "lib", filepath.Base(library))] = library
		}
		for name, variable := range dataVariables {
			for _, data := range image.find(image.Share, name) {
				links[filepath.Join(dir, "data", variable)] = data
			}
		}
	}
	for link, target := range links {
		if err := replaceWithLink(link, target); err != nil {
			return err
		}
	}
	return nil
}

// linkTree makes a link to each file below a directory, at the path that place gives for its name there.
func linkTree(tree string, place func(name string) string) error {
	return fs.WalkDir(os.DirFS(tree), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return replaceWithLink(place(name), filepath.Join(tree, name))
	})
}

// replaceWithLink leaves out the C library, which works only with the loader that it came with.
func replaceWithLink(link, target string) error {
	if cLibrary.MatchString(filepath.Base(link)) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return err
	}
	if err := remove(link); err != nil {
		return err
	}
	return os.Symlink(target, link)
}

// FindWithExtensions finds the installation that LinkExtensions left in dir, or else the image's own.
func FindWithExtensions(ctx context.Context, dir string) (Installation, error) {
	programs, err := filepath.EvalSymlinks(filepath.Join(dir, "programs"))
	if errors.Is(err, fs.ErrNotExist) {
		return FindOnPath(ctx)
	} else if err != nil {
		return Installation{}, err
	}
	return Installation{dir: programs, extensionsDir: dir}.versioned(ctx)
}

// controlDir is the directory that extension_control_path must list, if any.
func (in Installation) controlDir() string {
	if in.extensionsDir == "" || in.Version.Major < 18 {
		return ""
	}
	return filepath.Join(in.extensionsDir, "share")
}

// hasLinkedControlFile reports whether an extension is in controlDir.
func (in Installation) hasLinkedControlFile(extension string) bool {
	_, err := os.Stat(filepath.Join(in.controlDir(), "extension", extension+".control"))
	return in.controlDir() != "" && err == nil
}

// addControlPath puts controlDir before the directories that the settings have.
func (in Installation) addControlPath(settings Settings) {
	const name = "extension_control_path"
	if dir := in.controlDir(); dir != "" {
		settings[name] = dir + ":" + cmp.Or(settings[name], "$system")
	}
}

// extensionEnvironment is what programs need in order to load the extensions' system libraries.
func (in Installation) extensionEnvironment() []string {
	if in.extensionsDir == "" {
		return nil
	}
	libraries := filepath.Join(in.extensionsDir, "lib")
	if own := os.Getenv("LD_LIBRARY_PATH"); own != "" {
		libraries += ":" + own
	}
	return append(dataEnvironment(in.extensionsDir), "LD_LIBRARY_PATH="+libraries)
}

// dataEnvironment points the extensions' system libraries at the data that link has found for them in dir.
func dataEnvironment(dir string) (environment []string) {
	for _, variable := range slices.Sorted(maps.Values(dataVariables)) {
		data := filepath.Join(dir, "data", variable)
		if _, err := os.Stat(data); err == nil && os.Getenv(variable) == "" {
			environment = append(environment, variable+"="+data)
		}
	}
	return environment
}
