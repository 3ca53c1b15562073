package pgdatabase

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

// maxTenantEvents bounds what an agent holds for one request.
const maxTenantEvents = 1000

// archiveReader is the agent of any member.
type archiveReader interface {
	FlushArchive(context.Context) error
	ReadArchive(context.Context, agentapi.ArchiveQuery) (agentapi.ArchiveExcerpt, error)
}

// archiveCall is the work on a team's request for its history or its dumps.
type archiveCall struct {
	// request is the hash of the annotation, and reply is nil until there is one.
	request string
	reply   *agentapi.TenantArchiveReply
	call    reconcile.Call[agentapi.ArchiveExcerpt]
}

// syncArchiveReply answers the request of howdah history or howdah dumps, and removes the reply when the request has gone.
// It has no part in the tenant's status.
func (c *Controller) syncArchiveReply(ctx context.Context, t *tenant, database *v1alpha1.PGDatabase, state *tenantState) error {
	request, asked := database.Annotations[naming.AnnotationArchiveRequest]
	shown, replied := database.Annotations[naming.AnnotationArchiveReply]
	if !asked && !replied && state.archive.request == "" {
		return nil
	}
	work, hash := &state.archive, naming.Hash(request)
	var last agentapi.TenantArchiveReply
	answered := json.Unmarshal([]byte(shown), &last) == nil && last.Request == hash
	if !asked || answered || work.request != hash {
		work.call.Stop()
		*work = archiveCall{}
	}
	var text *string
	if asked && !answered {
		work.request = hash
		if work.reply == nil {
			work.reply = c.readArchive(ctx, t, request, work)
		}
		if work.reply == nil {
			return nil
		}
		encoded, _ := json.Marshal(work.reply) // it was read from JSON
		text = new(string(encoded))
	} else if asked || !replied {
		return nil
	}
	// The UID keeps a reply from reaching a later tenant of the same name.
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{
		"uid": database.UID, "annotations": map[string]*string{naming.AnnotationArchiveReply: text},
	}})
	client := c.clients.Howdah.HowdahV1alpha1().PGDatabases(database.Namespace)
	written, err := client.Patch(ctx, database.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return fmt.Errorf("writing the annotation %s: %w", naming.AnnotationArchiveReply, err)
	}
	state.written.Note(database, written)
	return nil
}

// readArchive returns nil while the call runs, whose end asks for a sync.
func (c *Controller) readArchive(ctx context.Context, t *tenant, request string, work *archiveCall) *agentapi.TenantArchiveReply {
	query, refusal := t.archiveQuery(request)
	if query == (agentapi.ArchiveQuery{}) {
		work.call.Stop()
		return &agentapi.TenantArchiveReply{Request: work.request, Failure: refusal}
	}
	outcome, ended := work.call.Take()
	if !ended {
		queue, key, cluster, memberOf := c.Queue, cache.MetaObjectToName(t.database), t.cluster, c.memberOf
		work.call.Start(c.lifetime, queuedCallTimeout, func() { queue.Add(key) }, func(ctx context.Context) (agentapi.ArchiveExcerpt, error) {
			return askMembers(ctx, cluster, query, memberOf)
		})
		return nil
	}
	if outcome.Err == nil {
		return &agentapi.TenantArchiveReply{Request: work.request, Excerpt: outcome.Value}
	}
	// The cause may name the repository, which is not the team's to know.
	klog.FromContext(ctx).Info("A member cannot read the repository for a tenant", "cause", outcome.Err)
	cluster := clusterKey(t.database)
	failure := fmt.Sprintf("PGCluster %s could not read its repository. Try again, or ask its owner: the operator's log has the cause", cluster)
	if refused, ok := errors.AsType[*agentapi.RefusedError](outcome.Err); ok && refused.Code == http.StatusNotFound {
		failure = fmt.Sprintf("PGCluster %s has agents from an earlier release. Ask its owner to run: howdah restart %s -n %s",
			cluster, cluster.Name, cluster.Namespace)
	}
	return &agentapi.TenantArchiveReply{Request: work.request, Failure: failure}
}

// archiveQuery confines a request to the tenant's database, and to the time since the tenant was created: an earlier
// one of the same name may have been another team's. The query is empty if no member has to be asked.
func (t *tenant) archiveQuery(text string) (query agentapi.ArchiveQuery, refusal string) {
	var request agentapi.TenantArchiveRequest
	key := clusterKey(t.database)
	switch err := json.Unmarshal([]byte(text), &request); {
	case err != nil:
		return query, fmt.Sprintf("The annotation %s is not one that howdah has written", naming.AnnotationArchiveRequest)
	case t.blocker.Exists():
		return query, t.blocker.Message
	case t.database.Status.DatabaseName == "":
		return query, "The tenant has no database yet"
	case t.cluster.Spec.Backup == nil:
		return query, fmt.Sprintf("PGCluster %s has no backups. Ask its owner to set spec.backup", key)
	case t.cluster.Spec.Hibernated:
		return query, t.clusterUnavailable().Message
	}
	targets, created := resources.BackupTargets(t.cluster), t.database.CreationTimestamp.Time
	asked := request.History
	if asked == nil && request.Event == "" {
		query.Repository, query.Dumps = resources.ForDumps(targets).Name, &agentapi.DumpsQuery{Database: string(t.names), Since: created}
		return query, ""
	}
	target := resources.ForLatestState(targets)[0]
	if target.Status == nil || target.Status.Archive == "" {
		return query, fmt.Sprintf("PGCluster %s has archived nothing yet", key)
	}
	if request.Event != "" {
		if lsn, err := agentapi.EventLSN(request.Event); err != nil || agentapi.EventID(target.Status.Archive, lsn) != request.Event {
			refusal = fmt.Sprintf("The ID is no event of PGCluster %s. It is mistyped, or is from another cluster, or from before this "+
				"one was restored or upgraded. See: howdah history %s -n %s", key, t.database.Name, t.database.Namespace)
		}
		return query, refusal
	}
	query.Repository, query.History = target.Name, &agentapi.HistoryQuery{
		Archive: target.Status.Archive, Current: true, Database: string(t.names),
		Since: slices.MaxFunc([]time.Time{asked.Since, created}, time.Time.Compare), Until: asked.Until,
		MinRows: max(asked.MinRows, 0), Limit: min(asked.Limit, maxTenantEvents),
	}
	return query, ""
}

// askMembers has the primary archive its latest commits, if history is wanted, and then has one member read.
func askMembers(ctx context.Context, cluster *v1alpha1.PGCluster, query agentapi.ArchiveQuery,
	memberOf func(*v1alpha1.PGCluster, string) (archiveReader, error),
) (excerpt agentapi.ArchiveExcerpt, _ error) {
	var errFlush error
	if query.History != nil {
		errFlush = flushArchive(ctx, cluster, memberOf)
	}
	reader, err := memberOf(cluster, resources.ArchiveReader(&cluster.Status))
	if err != nil {
		return excerpt, err
	}
	if excerpt, err = reader.ReadArchive(ctx, query); err != nil {
		return excerpt, err
	}
	if history := excerpt.History; history != nil {
		history.OtherArchives = nil    // a team cannot read those
		if len(history.Warnings) > 0 { // they name other tenants' databases
			history.Warnings = []string{"Names may be missing, because PostgreSQL did not answer every question"}
		}
		if errFlush != nil {
			history.Warnings = append(history.Warnings, "The latest commits may be missing, because the primary did not archive them")
		}
	}
	if text, err := json.Marshal(excerpt); err != nil || len(text) > agentapi.MaxExcerptBytes {
		return agentapi.ArchiveExcerpt{}, cmp.Or(err, errors.New("the agent's answer is too large"))
	}
	return excerpt, nil
}

func flushArchive(ctx context.Context, cluster *v1alpha1.PGCluster, memberOf func(*v1alpha1.PGCluster, string) (archiveReader, error)) error {
	primary, err := memberOf(cluster, cluster.Status.Primary)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return primary.FlushArchive(ctx)
}
