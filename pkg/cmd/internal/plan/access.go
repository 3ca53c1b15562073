package plan

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/inspect"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/pki"
)

// editAccess describes the edits that change the host, the user or the CA with which clients can connect.
func (p *Plan) editAccess(ctx context.Context, source inspect.Source, live, edited *v1alpha1.PGCluster) {
	was, next := &live.Spec, &edited.Spec
	for _, alias := range was.Expose.Aliases {
		if _, isOwn := resources.OwnServices(live)[alias.Name]; !isOwn && !next.Expose.HasAlias(alias.Name) {
			p.step(Update, "Remove the alias %s, with its Service. Its clients must connect elsewhere.", alias.Name)
		}
	}
	switch {
	case was.Superuser == nil && next.Superuser != nil:
		p.step(Update, "Let postgres log in over the network.")
	case was.Superuser != nil && next.Superuser == nil:
		p.step(Update, "Keep postgres off the network. Its clients' sessions end.")
	}
	if was.TLS.CASecretName != next.TLS.CASecretName { // otherwise Howdah has its copy, and the Secret may be gone
		p.checkCA(ctx, source, string(next.TLS.CASecretName))
	}
}

// checkCA only warns, as checkReferences does.
func (p *Plan) checkCA(ctx context.Context, source inspect.Source, name string) {
	if name == "" || p.inFiles("Secret", p.Namespace, name) {
		return
	}
	path := specPath.Child("tls", "caSecretName")
	switch secret, err := source.Core.Secrets(p.Namespace).Get(ctx, name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		p.warn(missing, path, "Secret", name)
	case err == nil:
		if _, unusable := pki.ReadRootCA(secret.Data); unusable != nil {
			p.warn("%s: Secret %s %v. Supply a root CA with its key", path, name, unusable)
		}
	}
}
