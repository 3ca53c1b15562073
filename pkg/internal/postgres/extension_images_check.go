package postgres

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// PostgreSQL loads most libraries only when a query needs them, so a standby with one that cannot be loaded would look
// healthy until it is the primary. Nor can they simply be tried: some refuse to be loaded alone.

// checkExtensionImage says why PostgreSQL could not use an image that has been linked into the installation.
func (in Installation) checkExtensionImage(ctx context.Context, image ExtensionImage) error {
	for _, dir := range slices.Concat(image.Share, image.Modules, image.Libraries) {
		if len(image.find([]string{dir}, "*")) == 0 {
			return fmt.Errorf("it has no files in the directory %s. Correct the path in spec.extensionImages", dir)
		}
	}
	image = image.withDefaults(strconv.Itoa(in.Version.Major))
	// Its modules would replace the server's own, with those of any other minor release.
	if len(image.find(image.Modules, "plpgsql.so")) > 0 {
		return errors.New("it holds a whole PostgreSQL server. Take it out of spec.extensionImages, and set it as spec.image")
	}
	files := image.find(image.Modules, "*.so")
	if len(files)+len(image.find(image.Share, "extension/*.control")) == 0 {
		return fmt.Errorf("it has no extension in %s, and no library in %s. Choose an image for PostgreSQL %d, or set its "+
			"extensionControlPath and dynamicLibraryPath", strings.Join(image.Share, " or "), strings.Join(image.Modules, " or "),
			in.Version.Major)
	}
	server, err := readBuild(in.program("postgres"))
	if err != nil {
		return err
	}
	server.major = in.Version.Major
	modules, err := in.directory(ctx, "--pkglibdir")
	if err != nil {
		return err
	}
	for _, file := range files {
		name := filepath.Base(file)
		module, err := readBuild(file)
		if err != nil {
			return fmt.Errorf("%s is not a library: %w", name, err)
		}
		if err := module.mismatch(server); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		if objection := in.loaderObjection(ctx, server.loader, filepath.Join(modules, name)); objection != "" {
			return fmt.Errorf("%s cannot be loaded: %s. Choose an image that is built for the Linux distribution of the "+
				"cluster's image, or set its ldLibraryPath", name, objection)
		}
	}
	return nil
}

// build is what a program or a library was built for. A field is zero if the file does not say.
type build struct {
	machine  elf.Machine
	cLibrary string
	major    int
	loader   string
}

func (b build) mismatch(server build) error {
	switch {
	case b.machine != server.machine:
		return fmt.Errorf("is built for the processor %s, and the node has %s. Choose an image for that", b.machine, server.machine)
	case b.major != 0 && b.major != server.major:
		return fmt.Errorf("is built for PostgreSQL %d, and the server is of version %d. Choose an image for that version",
			b.major, server.major)
	case b.cLibrary != "" && server.cLibrary != "" && b.cLibrary != server.cLibrary:
		return fmt.Errorf("is built for the C library %s, and the cluster's image has %s. Choose an image that is built for "+
			"the same Linux distribution", b.cLibrary, server.cLibrary)
	}
	return nil
}

func readBuild(path string) (build, error) {
	file, err := elf.Open(path)
	if err != nil {
		return build{}, err
	}
	defer file.Close()
	b := build{machine: file.Machine}
	needed, _ := file.ImportedLibraries() // a static program has none
	for _, library := range needed {
		if library == "libc.so.6" {
			b.cLibrary = "glibc"
		} else if library == "libc.so" || strings.HasPrefix(library, "libc.musl") {
			b.cLibrary = "musl"
		}
	}
	for _, segment := range file.Progs {
		// The magic block is constant. Where it holds pointers, it is among the data that the loader relocates.
		if segment.Type != elf.PT_INTERP && (segment.Type != elf.PT_LOAD || b.major != 0) {
			continue
		}
		data, err := io.ReadAll(segment.Open())
		if err != nil {
			return b, err
		}
		if segment.Type == elf.PT_INTERP {
			b.loader = string(bytes.TrimRight(data, "\x00"))
		} else {
			b.major = majorInMagicBlock(data, file.ByteOrder)
		}
	}
	return b, nil
}

// majorInMagicBlock finds what PG_MODULE_MAGIC has put in a library: the major version times 100, followed by
// FUNC_MAX_ARGS, INDEX_MAX_KEYS and NAMEDATALEN. It returns zero if there is none, or if the build has other limits.
func majorInMagicBlock(data []byte, order binary.ByteOrder) int {
	limits, _ := binary.Append(nil, order, []uint32{100, 32, 64}) // numbers cannot fail
	for {
		before, after, found := bytes.Cut(data, limits)
		if !found {
			return 0
		}
		if len(before) >= 4 {
			if version := order.Uint32(before[len(before)-4:]); version%100 == 0 && version >= 1000 && version < 10000 {
				return int(version / 100)
			}
		}
		data = after
	}
}

// loaderComplaint matches how the loaders of glibc and musl report a missing library, or one that is too old. It leaves
// out a missing symbol, which another of the extension's libraries may supply.
var loaderComplaint = regexp.MustCompile(`[^\s:]+(: cannot open shared object file| => not found)|` +
	`[^\s/]+: version \S+ not found|Error loading shared library [^\s:]+`)

// loaderObjection has the loader list what it would load for the server with a module. That runs none of their code.
func (in Installation) loaderObjection(ctx context.Context, loader, module string) string {
	cmd := exec.CommandContext(ctx, loader, "--list", in.program("postgres"))
	cmd.Env = slices.Concat(os.Environ(), in.extensionEnvironment(), []string{"LD_PRELOAD=" + module})
	out, _ := cmd.CombinedOutput() // the exit code does not tell a missing library from a missing symbol
	return string(loaderComplaint.Find(out))
}
