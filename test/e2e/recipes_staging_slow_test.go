//go:build lab && slow

package e2e

import (
	"fmt"
	"testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestRecipeAStagingCopy(t *testing.T) {
	t.Parallel()
	steps := recipeSteps(t, "A staging copy", 3)
	lab := harness.Open(t)
	source, branch := lab.Create(harness.Members(2), harness.OnCloningStorage), lab.Prepare()
	addCustomer(source)
	writeNumbers(source, 1, 100)
	u, staging := newUser(t, source), fmt.Sprintf("STAGING=%s\n", branch.Namespace)
	u.run(0, staging+steps[0])
	u.run(0, staging+steps[1], "by a base backup of masked-", "that the masking names: app")
	expectBranch(branch, source, v1alpha1.BranchBaseBackup, "only a logical copy")
	equal(branch, "the email", branch.SQL("shop-main-0", "SELECT email FROM customers"), "customer1@example.com")
	branch.SQL("shop-main-0", "CHECKPOINT")
	search := "grep -rlF %s /var/lib/howdah || true"
	equal(branch, "the files with the real email", shell(branch, "shop-main-0", fmt.Sprintf(search, realEmail)), "")
	equal(branch, "files have the masked one", shell(branch, "shop-main-0", fmt.Sprintf(search, "customer1@example.com")) != "", true)
	awaitOnlyItsOwn(source)

	writeNumbers(source, 101, 200)
	u.run(0, staging+steps[2])
	expectNumbers(branch, 200)
	awaitOnlyItsOwn(source)
}
