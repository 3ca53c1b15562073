package pgdatabase

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// members stand for the agents that read the repository.
type members struct {
	called        []string
	queries       []agentapi.ArchiveQuery
	errFlush, err error
}

func (m *members) FlushArchive(context.Context) error { return m.errFlush }

func (m *members) ReadArchive(_ context.Context, query agentapi.ArchiveQuery) (agentapi.ArchiveExcerpt, error) {
	m.queries = append(m.queries, query)
	if query.Dumps != nil {
		return agentapi.ArchiveExcerpt{Dumps: []agentapi.Dump{{ID: "dump"}}}, m.err
	}
	return agentapi.ArchiveExcerpt{History: &agentapi.History{
		Events: []agentapi.Event{{ID: "event"}}, Warnings: []string{`it cannot ask about database "secret_project"`},
		OtherArchives: []string{"1-secret"},
	}}, m.err
}

func archiving(t *testing.T) (*fixture, *members) {
	f, m := ready(t), &members{}
	f.memberOf = func(_ *v1alpha1.PGCluster, member string) (archiveReader, error) {
		m.called = append(m.called, member)
		return m, nil
	}
	edit(f, f.clusters(), "orders", func(c *v1alpha1.PGCluster) {
		c.Spec.Backup, c.Status.Backup = &v1alpha1.Backup{}, &v1alpha1.BackupStatus{Archive: "1-a"}
		c.Status.Members = []v1alpha1.MemberStatus{{Name: "orders-main-0", Ready: true}, {Name: "orders-main-1", Ready: true}}
	})
	edit(f, f.databases(), "checkout", func(d *v1alpha1.PGDatabase) { d.CreationTimestamp = metav1.NewTime(f.time.Now()) })
	return f, m
}

func (f *fixture) askArchive(request string) (reply agentapi.TenantArchiveReply, text string) {
	f.Helper()
	edit(f, f.databases(), "checkout", func(d *v1alpha1.PGDatabase) {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, naming.AnnotationArchiveRequest, request)
	})
	f.settle()
	text = f.database().Annotations[naming.AnnotationArchiveReply]
	f.check(json.Unmarshal([]byte(text), &reply))
	same(f.T, "the request that is answered", reply.Request, naming.Hash(request))
	return reply, text
}

func TestATeamSeesOnlyItsOwnHistoryAndDumps(t *testing.T) {
	f, m := archiving(t)
	m.errFlush = errors.New("s3://secret_bucket is down")
	history, text := f.askArchive(`{"history": {"since": "2020-01-01T00:00:00Z", "limit": 99999, "minRows": 3, "database": "other", "archive": "2-b"}}`)
	if h := history.Excerpt.History; h == nil || len(h.Events) != 1 || len(h.Warnings) != 2 || strings.Contains(text, "secret") {
		t.Errorf("the reply is %s", text)
	}
	if dumps, text := f.askArchive(`{"download": "dump", "dumps": {"database": "other"}}`); len(dumps.Excerpt.Dumps) != 1 {
		t.Errorf("the reply is %s", text)
	}
	want := []agentapi.ArchiveQuery{
		{History: &agentapi.HistoryQuery{
			Archive: "1-a", Current: true, Database: "team_checkout", Since: f.time.Now(), MinRows: 3, Limit: maxTenantEvents,
		}},
		{Dumps: &agentapi.DumpsQuery{Database: "team_checkout", Since: f.time.Now()}},
	}
	if diff := cmp.Diff(want, m.queries); diff != "" {
		t.Errorf("the agent was asked (-want +got):\n%s", diff)
	}
	same(t, "the members that were called", strings.Join(m.called, " "), "orders-main-0 orders-main-1 orders-main-1")

	// A reply is final, and goes with its request.
	f.restartOperator()
	f.pass(time.Hour)
	same(t, "the reply after a restart", strings.Contains(f.database().Annotations[naming.AnnotationArchiveReply], `"dump"`), true)
	edit(f, f.databases(), "checkout", func(d *v1alpha1.PGDatabase) { delete(d.Annotations, naming.AnnotationArchiveRequest) })
	f.want(v1alpha1.DatabaseReady, v1alpha1.ReasonAsExpected)
	same(t, "annotations left", len(f.database().Annotations), 0)
}

func TestATeamsEventIsCheckedAgainstTheArchive(t *testing.T) {
	f, m := archiving(t)
	right := agentapi.EventID("1-a", 0x3000148)
	for id, refused := range map[string]bool{right: false, "4" + right[1:]: true, agentapi.EventID("1-earlier", 0x3000148): true, "x": true} {
		reply, text := f.askArchive(`{"event": "` + id + `"}`)
		if (reply.Failure != "") != refused || strings.Contains(reply.Failure, "is no event of PGCluster") != refused {
			t.Errorf("for %s the reply is %s", id, text)
		}
	}
	same(t, "the members that were called", len(m.called), 0)
}

func TestATeamIsToldWhyItGetsNoHistory(t *testing.T) {
	for want, tc := range map[string]struct {
		change  func(*v1alpha1.PGCluster)
		err     error
		request string
	}{
		"does not admit namespace": {change: func(c *v1alpha1.PGCluster) { c.Spec.Tenants.NamespaceSelector = nil }},
		"has no backups":           {change: func(c *v1alpha1.PGCluster) { c.Spec.Backup = nil }},
		"is hibernated":            {change: func(c *v1alpha1.PGCluster) { c.Spec.Hibernated = true }},
		"has archived nothing":     {change: func(c *v1alpha1.PGCluster) { c.Status.Backup = nil }},
		"is not one that howdah":   {request: "nonsense"},
		"howdah restart orders":    {err: &agentapi.RefusedError{Code: http.StatusNotFound}},
		"could not read":           {err: errors.New("s3://secret_bucket is down")},
	} {
		t.Run(want, func(t *testing.T) {
			f, m := archiving(t)
			if m.err = tc.err; tc.change != nil {
				edit(f, f.clusters(), "orders", tc.change)
			}
			reply, text := f.askArchive(tc.request + `{"history": {"limit": 1}}`)
			if !strings.Contains(reply.Failure, want) || reply.Excerpt.History != nil || strings.Contains(text, "secret") {
				t.Errorf("the reply is %s", text)
			}
			same(t, "whether an agent was asked", len(m.queries) > 0, tc.err != nil)
		})
	}
}
