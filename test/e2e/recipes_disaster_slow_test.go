//go:build lab && slow

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

func TestRecipeABadUpdate(t *testing.T) {
	t.Parallel()
	steps := recipeSteps(t, "A bad UPDATE", 3)
	c := harness.Open(t).Prepare(harness.Members(2), harness.WithBackups)
	c.GrantRepository()
	c.Apply()
	awaitBackedUp(c)
	u, primary := newUser(t, c), c.Primary().Name
	c.SQL(primary, "SET ROLE app; CREATE TABLE prices AS SELECT id, id AS cents FROM generate_series(1, 200) id")
	c.SQL(primary, "UPDATE prices SET cents = 0")
	c.SQL(primary, "UPDATE prices SET cents = 1001 WHERE id = 1; INSERT INTO prices VALUES (201, 201)")

	out, err := u.try(0, steps[0], `^\S+ +\S+ +app +UPDATE public.prices: 200 rows$`)
	c.Must(err)
	id := regexp.MustCompile(`(?m)^(\S+) .*UPDATE`).FindStringSubmatch(out)[1]
	u.run(0, "ID="+id+"\n"+steps[1])
	u.run(0, steps[2], `^UPDATE 199$`)
	equal(c, "the sum of the prices", c.SQL(primary, "SELECT sum(cents) FROM prices"), fmt.Sprint(201*202/2+1000))
	u.run(0, "howdah history shop -o yaml", `action: DropTable\n +schema: public\n +table: prices_before`)
}

// loseNamespace leaves nothing of a cluster with 100 rows but its repository, and the user's two files.
func loseNamespace(t *testing.T) user {
	c := harness.Open(t).Prepare(harness.Members(1), harness.WithBackups)
	c.GrantRepository()
	c.Apply()
	awaitBackedUp(c)
	writeNumbers(c, 1, 100)
	awaitArchived(c)

	u, manifest := newUser(t, c), c.Manifest.DeepCopy()
	manifest.Namespace = c.Namespace
	for name, object := range map[string]any{"shop.yaml": manifest, "s3-credentials.yaml": corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: harness.RepositorySecret}, Data: c.RepositoryCredentials(),
	}} {
		text, err := yaml.Marshal(object)
		c.Must(err)
		c.Must(os.WriteFile(filepath.Join(u.dir, name), text, 0o600))
	}
	c.Remove()
	c.Await("the namespace to go", func() error {
		_, err := c.Kube.CoreV1().Namespaces().Get(c.Context(), c.Namespace, metav1.GetOptions{})
		return harness.Expect(apierrors.IsNotFound(err), "reading it gives %v", err)
	})
	return u
}

func TestRecipeALostNamespace(t *testing.T) {
	t.Parallel()
	steps := recipeSteps(t, "A lost namespace", 2)
	u := loseNamespace(t)
	u.run(0, "NAMESPACE="+u.Namespace+"\n"+steps[0])
	awaitSaid(u.Cluster, "existingBackups")
	u.run(0, "NAMESPACE="+u.Namespace+"\n"+steps[1])
	expectNumbers(u.Cluster, 100)
}

// The lab has one Kubernetes, in which no object of the old cluster is left.
func TestRecipeALostKubernetesCluster(t *testing.T) {
	t.Parallel()
	steps := recipeSteps(t, "A lost Kubernetes cluster", 1)
	u := loseNamespace(t)
	u.Namespace += "-new" // and so the test removes this one
	u.run(0, "NAMESPACE="+u.Namespace+"\n"+steps[0])
	expectNumbers(u.Cluster, 100)
}
