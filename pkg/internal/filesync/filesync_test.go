package filesync

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/test/framework/check"
)

// tree maps paths to contents.
type tree map[string][]byte

var must = check.NoError

func random(n int) []byte {
	content := make([]byte, n)
	_, _ = rand.Read(content)
	return content
}

func (files tree) write(t *testing.T) (dir string) {
	dir = t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func list(t *testing.T, dir string) (files []agentapi.CloneFile) {
	must(t, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err == nil && name != dir {
			files = append(files, agentapi.CloneFile{Path: name[len(dir)+1:], Size: info.Size(), Dir: info.IsDir()})
		}
		return err
	}))
	return files
}

func (files tree) check(t *testing.T, dir string) {
	t.Helper()
	found := slices.DeleteFunc(list(t, dir), func(file agentapi.CloneFile) bool { return file.Dir })
	if len(found) != len(files) {
		t.Errorf("got %v, want %d files", found, len(files))
	}
	for name, want := range files {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s has %d bytes that are not the %d wanted: %v", name, len(got), len(want), err)
		}
	}
}

// serve cuts each answer off after limit bytes.
func serve(dir string, limit int64) Fetch {
	return func(ctx context.Context, request agentapi.CloneRead) (io.ReadCloser, error) {
		var answer bytes.Buffer
		_ = Send(ctx, &answer, request, func(name string) (File, error) { return os.Open(filepath.Join(dir, name)) })
		return io.NopCloser(io.LimitReader(&answer, limit)), nil
	}
}

const unlimited = 1 << 40

func receive(t *testing.T, dir string, files []agentapi.CloneFile, fetch Fetch) (Totals, error) {
	plan, err := Prune(t.Context(), dir, files, func() {})
	if err != nil {
		return Totals{}, err
	}
	return plan.Receive(t.Context(), 3, fetch, func() {})
}

func TestOnlyDifferencesAreCopied(t *testing.T) {
	want := tree{
		"large": random(partBytes + chunkBytes), "shorter": random(chunkBytes), "longer": random(chunkBytes + 7),
		"empty": nil, "was-dir": random(1), "was-file/new": random(2), "linked": random(3), "symlink": random(4),
	}
	changed := bytes.Clone(want["large"])
	changed[partBytes-1]++
	source, outside := want.write(t), tree{"linked": []byte("old"), "symlink": []byte("old")}
	other, dir := outside.write(t), tree{
		"large": changed, "shorter": append(bytes.Clone(want["shorter"]), 1), "longer": want["longer"][:chunkBytes],
		"empty": random(9), "was-dir/old": nil, "was-file": nil, "extra/file": nil,
	}.write(t)
	must(t, os.Link(filepath.Join(other, "linked"), filepath.Join(dir, "linked")))
	must(t, os.Symlink(filepath.Join(other, "symlink"), filepath.Join(dir, "symlink")))

	totals, err := receive(t, dir, list(t, source), serve(source, unlimited))
	must(t, err)
	want.check(t, dir)
	outside.check(t, other)
	if want := (Totals{Copied: chunkBytes + 7 + 1 + 2 + 3 + 4, Kept: partBytes + 2*chunkBytes}); totals != want {
		t.Errorf("got %+v, want %+v", totals, want)
	}
}

func TestInterruptedCopyIsResumed(t *testing.T) {
	want := tree{"file": random(3*writeBytes + 1)}
	source, dir := want.write(t), t.TempDir()
	for _, limit := range []int64{0, headerBytes + chunkBytes, writeBytes + bufferBytes} {
		if _, err := receive(t, dir, list(t, source), serve(source, limit)); err == nil {
			t.Fatalf("an answer of %d bytes passed for whole", limit)
		}
	}
	totals, err := receive(t, dir, list(t, source), serve(source, unlimited))
	must(t, err)
	want.check(t, dir)
	if totals.Kept != writeBytes {
		t.Errorf("got %+v", totals)
	}
}

func TestFilesThatChangeAfterTheyAreListed(t *testing.T) {
	dir := tree{"grown": random(5), "shrunk": random(50), "gone": random(5), "large": random(partBytes + 9)}.write(t)
	now := tree{"grown": random(50), "shrunk": random(5), "large": random(9)}
	_, err := receive(t, dir, list(t, dir), serve(now.write(t), unlimited))
	must(t, err)
	now["large"] = append(now["large"], make([]byte, partBytes)...)
	now.check(t, dir)

	// A new file gets its room beforehand.
	dir, now = t.TempDir(), tree{"shrunk": random(writeBytes + 1)}
	_, err = receive(t, dir, []agentapi.CloneFile{{Path: "shrunk", Size: 2 * writeBytes}}, serve(now.write(t), unlimited))
	must(t, err)
	now.check(t, dir)
}

func TestPathsStayInTheDirectory(t *testing.T) {
	dir := tree{"inner/file": nil, "outer": random(1)}.write(t)
	inner := filepath.Join(dir, "inner")
	for _, name := range []string{"../outer", filepath.Join(dir, "outer"), "unlisted/file", ""} {
		if _, err := receive(t, inner, []agentapi.CloneFile{{Path: name}}, serve(inner, unlimited)); err == nil {
			t.Errorf("%q was received", name)
		}
	}
	request := agentapi.CloneRead{Key: random(keyBytes), Parts: []agentapi.ClonePart{{Path: "../outer"}}}
	if Send(t.Context(), io.Discard, request, func(string) (File, error) { return nil, fs.ErrNotExist }) == nil {
		t.Error("a file outside was sent")
	}
}

func TestTheSendersErrorArrives(t *testing.T) {
	_, err := receive(t, t.TempDir(), []agentapi.CloneFile{{Path: "file"}}, func(ctx context.Context, request agentapi.CloneRead) (io.ReadCloser, error) {
		var answer bytes.Buffer
		_ = Send(ctx, &answer, request, func(string) (File, error) { return nil, errors.New("bad disk") })
		return io.NopCloser(&answer), nil
	})
	if err == nil || err.Error() != "copying file: at the source: bad disk" {
		t.Errorf("got %v", err)
	}
}

func TestTheLargestRequestFits(t *testing.T) {
	const chunks = (maxBatchBytes+partBytes)/chunkBytes + maxBatchParts
	request := agentapi.CloneRead{Parts: slices.Repeat([]agentapi.ClonePart{{
		Path: strings.Repeat("p", 255), Offset: 1 << 30, Digests: make([]byte, (chunks/maxBatchParts+1)*digestBytes),
	}}, maxBatchParts)}
	if text, err := json.Marshal(request); err != nil || len(text) > agentapi.MaxMessageBytes {
		t.Errorf("it has %d bytes: %v", len(text), err)
	}
}
