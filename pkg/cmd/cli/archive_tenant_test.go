package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/client/clientset/versioned/fake"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

func TestATeamAsksTheOperator(t *testing.T) {
	tenant := &v1alpha1.PGDatabase{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "checkout"}}
	clients := fake.NewSimpleClientset(tenant)
	archive := &tenantArchive{client: clients.HowdahV1alpha1().PGDatabases("team"), tenant: tenant}
	resource := v1alpha1.SchemeGroupVersion.WithResource("pgdatabases")
	stored := func() *v1alpha1.PGDatabase {
		return must(clients.Tracker().Get(resource, "team", "checkout")).(*v1alpha1.PGDatabase)
	}

	// The first read after each request finds the reply to an earlier one.
	var reply agentapi.TenantArchiveReply
	var seen, intruder string
	clients.PrependReactor("get", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		found, answer := stored(), agentapi.TenantArchiveReply{Request: "earlier", Failure: "stale"}
		if request := found.Annotations[naming.AnnotationArchiveRequest]; intruder != "" {
			found.Annotations[naming.AnnotationArchiveRequest] = intruder
		} else if request != seen {
			seen = request
		} else {
			answer, answer.Request = reply, naming.Hash(request)
		}
		found.Annotations[naming.AnnotationArchiveReply] = string(must(json.Marshal(answer)))
		return true, found, clients.Tracker().Update(resource, found, "team")
	})

	var out strings.Builder
	drop := testEvent(7, 0, "team_checkout", agentapi.Change{Action: agentapi.ActionDropTable, Schema: "public", Table: "carts"})
	reply.Excerpt = agentapi.ArchiveExcerpt{
		History: &agentapi.History{Events: []agentapi.Event{drop}}, Dumps: []agentapi.Dump{{ID: "the-dump"}}, OmittedDumps: 2,
	}
	history := historyOptions{query: agentapi.HistoryQuery{Limit: 9}}
	errHistory := history.runForTenant(t.Context(), archive, &out)
	if !strings.Contains(seen, `"limit":9`) {
		t.Errorf("it asks for %s", seen)
	}
	errDumps := new(dumpsOptions).runForTenant(t.Context(), archive, &out)
	if err := errors.Join(errHistory, errDumps, matches(outcome{stdout: out.String()}, 0,
		`DROP TABLE public.carts`, `howdah restore checkout -n team --before`, `^the-dump`, `Not shown: 2 earlier dumps`)); err != nil {
		t.Error(err)
	}
	if left, ok := stored().Annotations[naming.AnnotationArchiveRequest]; ok {
		t.Errorf("it leaves the request %s", left)
	}

	reply = agentapi.TenantArchiveReply{Failure: "PGCluster orders is hibernated"}
	if _, err := archive.ask(t.Context(), agentapi.TenantArchiveRequest{}); err == nil || err.Error() != reply.Failure {
		t.Errorf("got %v", err)
	}
	if err := archive.checkEvent(t.Context(), "7-abcdef"); err == nil || !strings.Contains(seen, `"event":"7-abcdef"`) {
		t.Errorf("it asks for %s, and got %v", seen, err)
	}
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	if _, err := archive.ask(interrupted, agentapi.TenantArchiveRequest{}); err == nil || err.Error() != "interrupted" {
		t.Errorf("got %v", err)
	}
	intruder = "another request"
	_, err := archive.ask(t.Context(), agentapi.TenantArchiveRequest{})
	if left := stored().Annotations[naming.AnnotationArchiveRequest]; err == nil || !strings.Contains(err.Error(), "Somebody else") || left != intruder {
		t.Errorf("got %v, and the request is %q", err, left)
	}
}
