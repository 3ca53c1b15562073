package pgrestore

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
	"github.com/howdah-operator/howdah/pkg/internal/reconcile"
)

const (
	pollPeriod = time.Second
	// retryDelay follows a call that has failed.
	retryDelay = 5 * time.Second
	// callTimeout allows for archiving the latest commits, and for dropping a large database.
	callTimeout = 2 * time.Minute
)

// questions are what a sync wants to know of the primary.
type questions struct {
	// plans are by the name of the pod that would carry each out.
	plans map[string]agentapi.PartialRestore
	// admitted are the UIDs of the pods that may load data.
	admitted []string
	// ended has the pods that are to be cleaned up after, each with its request, or nil if its restore is gone.
	ended map[types.UID]*agentapi.PartialRestore
}

// answers are what the present primary has said.
type answers struct {
	plans    map[string]reconcile.Outcome[agentapi.PartialPlan]
	progress map[string]agentapi.PartialProgress
	// closed has the pods that have lost their connections, and been cleaned up after.
	closed map[types.UID]closedPod
	// err is that of the last call to admit pods.
	err error
}

type closedPod struct {
	// effect is nil unless its restore has taken effect.
	effect *agentapi.PartialEffect
	// leftover is set if its staging could not be dropped.
	leftover bool
	// stale are the standbys that may still have sessions in the database that was replaced.
	stale []string
}

// poller calls one primary in the background, and keeps its answers. Only one key's syncs use it.
type poller struct {
	primary types.UID
	answers

	planning     map[string]*planCall
	admission    reconcile.Call[answers]
	admitted     []string
	nextAdmitted time.Time
}

type planCall struct {
	reconcile.Call[agentapi.PartialPlan]
	next time.Time
}

// pollerFor returns nil while there is nothing to ask, or nobody.
func (c *Controller) pollerFor(key cache.ObjectName, s *state) *poller {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	p := c.pollers[key]
	wanted := !s.blocker.Exists() && len(s.restores)+len(s.pods) > 0
	if p != nil && (!wanted || p.primary != s.primary.UID) {
		p.stop()
		delete(c.pollers, key)
		p = nil
	}
	if p == nil && wanted {
		p = &poller{primary: s.primary.UID, planning: map[string]*planCall{}, answers: answers{
			plans: map[string]reconcile.Outcome[agentapi.PartialPlan]{}, closed: map[types.UID]closedPod{},
		}}
		c.pollers[key] = p
	}
	return p
}

func (p *poller) stop() {
	p.admission.Stop()
	for _, call := range p.planning {
		call.Stop()
	}
}

// collect takes the answers of the calls that have ended.
func (p *poller) collect(now time.Time) answers {
	for pod, call := range p.planning {
		if outcome, ended := call.Take(); ended {
			p.plans[pod], call.next = outcome, now.Add(retryDelay)
		}
	}
	if outcome, ended := p.admission.Take(); ended {
		p.err, p.nextAdmitted = outcome.Err, now.Add(pollPeriod)
		if outcome.Err == nil {
			p.progress = outcome.Value.progress
			maps.Copy(p.closed, outcome.Value.closed)
		}
	}
	return p.answers
}

// ask starts the calls that are due.
func (p *poller) ask(lifetime context.Context, now time.Time, q questions, cluster *v1alpha1.PGCluster,
	dial func(member string) (agent, error), ended func(),
) {
	for pod, call := range p.planning {
		if _, wanted := q.plans[pod]; !wanted {
			call.Stop()
			delete(p.planning, pod)
			delete(p.plans, pod)
		}
	}
	for pod, request := range q.plans {
		if p.planning[pod] == nil {
			p.planning[pod] = &planCall{}
		}
		if outcome, answered := p.plans[pod]; answered && outcome.Err == nil || now.Before(p.planning[pod].next) {
			continue
		}
		p.planning[pod].Start(lifetime, callTimeout, ended, func(ctx context.Context) (agentapi.PartialPlan, error) {
			primary, err := dial(cluster.Status.Primary)
			if err != nil {
				return agentapi.PartialPlan{}, err
			}
			return primary.PlanPartial(ctx, request)
		})
	}

	news := p.err == nil && (len(q.ended) > 0 || !slices.Equal(q.admitted, p.admitted))
	if p.admission.Busy() || len(q.admitted)+len(q.ended) == 0 || !news && now.Before(p.nextAdmitted) {
		return
	}
	// A pod that was deleted by hand has left its work behind, and is known only by its absence.
	cleanUp := len(q.ended) > 0 || !slices.Equal(q.admitted, p.admitted) || p.err != nil
	p.admitted = q.admitted
	p.admission.Start(lifetime, callTimeout, ended, func(ctx context.Context) (answers, error) { return admit(ctx, q, cleanUp, cluster, dial) })
}

func admit(ctx context.Context, q questions, cleanUp bool, cluster *v1alpha1.PGCluster, dial func(member string) (agent, error)) (answers, error) {
	admission := agentapi.PartialAdmission{Tickets: q.admitted, CleanUp: cleanUp}
	for _, request := range q.ended {
		if request != nil {
			admission.Ended = append(admission.Ended, *request)
		}
	}
	primary, err := dial(cluster.Status.Primary)
	if err != nil {
		return answers{}, err
	}
	said, err := primary.AdmitPartial(ctx, admission)
	if err != nil {
		return answers{}, err
	}
	got := answers{progress: said.Progress, closed: map[types.UID]closedPod{}}
	for uid, request := range q.ended {
		staging := naming.RestoreStaging(string(uid))
		if slices.Contains(said.Busy, staging) {
			continue
		}
		closed := closedPod{leftover: slices.Contains(said.Leftovers, staging)}
		if request != nil {
			if effect, done := said.Done[request.Mark]; done {
				closed.effect = &effect
			}
		}
		if closed.effect != nil && closed.effect.CopyName != "" && request.Replace && request.Table == "" {
			closed.stale = endSessions(ctx, cluster, closed.effect.CopyName, dial)
		}
		got.closed[uid] = closed
	}
	return got, nil
}

// endSessions returns the standbys that could not end their sessions in a database.
func endSessions(ctx context.Context, cluster *v1alpha1.PGCluster, database string, dial func(member string) (agent, error)) []string {
	ctx, cancel := context.WithTimeout(ctx, callTimeout/4)
	defer cancel()
	failed := make([]string, len(cluster.Status.Members))
	var calls sync.WaitGroup
	for i, member := range cluster.Status.Members {
		if member.Name == cluster.Status.Primary {
			continue
		}
		calls.Go(func() {
			standby, err := dial(member.Name)
			if err == nil {
				err = standby.EndSessions(ctx, agentapi.EndSessionsRequest{Database: database})
			}
			if err != nil {
				failed[i] = member.Name
			}
		})
	}
	calls.Wait()
	return slices.DeleteFunc(failed, func(name string) bool { return name == "" })
}

// isTooOld reports whether an agent does not know the call.
func isTooOld(err error) bool {
	refused, ok := errors.AsType[*agentapi.RefusedError](err)
	return ok && refused.Code == http.StatusNotFound
}
