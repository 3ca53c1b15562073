//go:build lab

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// recipeSteps returns the blocks of commands under a heading of docs/recipes.md, of which there must be count.
func recipeSteps(t *testing.T, heading string, count int) (steps []string) {
	t.Helper()
	page, err := os.ReadFile("../../docs/recipes.md")
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		steps = append(steps, "set -eu\n"+block[1])
	}
	if err != nil || len(steps) != count {
		t.Fatalf("the recipe %q has %d steps, not %d: %v", heading, len(steps), count, err)
	}
	return steps
}
