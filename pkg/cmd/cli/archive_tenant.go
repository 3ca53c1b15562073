package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	howdahclient "github.com/howdah-operator/howdah/pkg/client/clientset/versioned/typed/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// tenantArchive is a tenant's part of the repository. The operator has it read, so a team needs no rights outside its
// own namespace.
type tenantArchive struct {
	client howdahclient.PGDatabaseInterface
	tenant *v1alpha1.PGDatabase
}

// ask leaves a request on the PGDatabase until the operator has replied.
func (a *tenantArchive) ask(ctx context.Context, question agentapi.TenantArchiveRequest) (agentapi.ArchiveExcerpt, error) {
	question.Asked = time.Now().UTC()
	encoded, err := json.Marshal(question)
	if err != nil {
		return agentapi.ArchiveExcerpt{}, err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt) // so that the request is withdrawn
	defer stop()
	request := string(encoded)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, naming.AnnotationArchiveRequest, request)
	if _, err := a.client.Patch(ctx, a.tenant.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return agentapi.ArchiveExcerpt{}, err
	}
	defer a.withdraw(ctx, request)

	var reply agentapi.TenantArchiveReply
	err = awaitStep(ctx, "the operator", func(ctx context.Context) error {
		tenant, err := a.client.Get(ctx, a.tenant.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var found agentapi.TenantArchiveReply
		switch {
		case json.Unmarshal([]byte(tenant.Annotations[naming.AnnotationArchiveReply]), &found) == nil && found.Request == naming.Hash(request):
			reply = found
		case tenant.Annotations[naming.AnnotationArchiveRequest] != request:
			reply.Failure = "Somebody else has asked about this tenant meanwhile. Try again"
		default:
			return errors.New("it has not replied. It may not be running, or a shorter --since may be quicker")
		}
		return nil
	})
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		err = errors.New("interrupted")
	} else if err == nil && reply.Failure != "" {
		err = errors.New(screen.Clean(reply.Failure))
	}
	return reply.Excerpt, err
}

// checkEvent has the operator verify an ID, since a team cannot see which archive the cluster has.
func (a *tenantArchive) checkEvent(ctx context.Context, id beforeFlag) error {
	if _, err := a.ask(ctx, agentapi.TenantArchiveRequest{Event: string(id)}); err != nil {
		return fmt.Errorf("--before %s: %w", id, err)
	}
	return nil
}

// withdraw ends the work on a request, and has the operator remove its reply. It leaves somebody else's request alone.
func (a *tenantArchive) withdraw(ctx context.Context, request string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
	defer cancel()
	path := "/metadata/annotations/" + strings.ReplaceAll(naming.AnnotationArchiveRequest, "/", "~1")
	patch := fmt.Appendf(nil, `[{"op":"test","path":%q,"value":%q},{"op":"remove","path":%[1]q}]`, path, request)
	_, _ = a.client.Patch(ctx, a.tenant.Name, types.JSONPatchType, patch, metav1.PatchOptions{}) // the next request replaces it
}
