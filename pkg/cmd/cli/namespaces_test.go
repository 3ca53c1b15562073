package cli

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

func TestOperatorWithAListOfNamespaces(t *testing.T) {
	for _, test := range []struct {
		name        string
		list        []string
		ownOperator bool
		unwatched   bool
	}{
		{name: "on the list", list: []string{"other", "ns"}},
		{name: "not on it", list: []string{"other"}, unwatched: true},
		{name: "with an operator of its own", list: []string{"other"}, ownOperator: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := healthyWorld()
			w.howdah = append(w.howdah, &v1alpha1.OperatorStatus{
				ObjectMeta: metav1.ObjectMeta{Name: "howdah"}, Status: v1alpha1.OperatorStatusStatus{Namespaces: test.list},
			}, &v1alpha1.PGDatabase{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "new", Generation: 1}})
			if test.ownOperator {
				own := w.operator.DeepCopy()
				own.Name = "howdah-ns"
				w.kube = append(w.kube, own)
			}
			for _, args := range [][]string{{"status", "shop"}, {"status"}, {"why", "pgdatabase/new"}} {
				out := w.run("", args...).stdout
				if out == "" || strings.Contains(out, "oes not watch") != test.unwatched || strings.Contains(out, "Not running") {
					t.Errorf("%s prints:\n%s", args, out)
				}
			}
		})
	}
}
