package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
	"github.com/howdah-operator/howdah/pkg/internal/cluster/resources"
	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

// archiveSource is one repository of a cluster, which a member reads on behalf of a workstation.
type archiveSource struct {
	cluster    *v1alpha1.PGCluster
	repository resources.BackupTarget
	// exec runs a command in a member's pod.
	exec func(ctx context.Context, member string, argv []string, stdout, stderr io.Writer) error
	// flush has the primary archive its latest commits.
	flush func(context.Context) error
}

// findSubject takes the name of a cluster or of a tenant, and returns one of the two.
func (o *targetOptions) findSubject(ctx context.Context, name string) (*v1alpha1.PGCluster, *tenantArchive, error) {
	source, err := o.source()
	if err != nil {
		return nil, nil, err
	}
	found, err := findResource(ctx, source, name)
	if apierrors.IsForbidden(err) {
		return nil, nil, fmt.Errorf("%w. If %s is a tenant, give its namespace with -n", err, name)
	} else if err != nil {
		return nil, nil, err
	}
	switch found := found.(type) {
	case *v1alpha1.PGCluster:
		return found, nil, nil
	case *v1alpha1.PGDatabase:
		return nil, &tenantArchive{client: source.Howdah.HowdahV1alpha1().PGDatabases(found.Namespace), tenant: found}, nil
	}
	return nil, nil, fmt.Errorf("%s is not a PGCluster or a PGDatabase", name)
}

func (o *targetOptions) openArchive(cluster *v1alpha1.PGCluster, chosen repositoryFlag) (*archiveSource, error) {
	repository, err := chooseRepository(cluster, chosen)
	if err != nil {
		return nil, err
	}
	a := &archiveSource{cluster: cluster, repository: repository}
	t, err := o.connect(a.cluster.Name)
	if err != nil {
		return nil, err
	}
	a.exec = func(ctx context.Context, member string, argv []string, stdout, stderr io.Writer) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: member}}
		return t.exec(ctx, pod, argv, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
	}
	a.flush = func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		agent, err := t.agent(ctx, a.cluster.Status.Primary)
		if err != nil {
			return err
		}
		return agent.FlushArchive(ctx)
	}
	return a, nil
}

// chooseRepository takes the first, unless the flag names the second, or status shows that only that is up to date.
func chooseRepository(cluster *v1alpha1.PGCluster, chosen repositoryFlag) (resources.BackupTarget, error) {
	if cluster.Spec.Backup == nil {
		return resources.BackupTarget{}, fmt.Errorf("cluster %s has no spec.backup, so it has no repository to read", cluster.Name)
	}
	targets, err := chosen.targets(cluster)
	if err != nil {
		return resources.BackupTarget{}, err
	}
	return resources.ForLatestState(targets)[0], nil
}

// reader chooses the member that does the work.
func (a *archiveSource) reader() (string, error) {
	member := resources.ArchiveReader(&a.cluster.Status)
	switch {
	case a.cluster.Spec.Hibernated:
		return "", fmt.Errorf("cluster %s is hibernated, and only a member can read the repository. Set spec.hibernated to false first", a.cluster.Name)
	case member == "":
		return "", fmt.Errorf("cluster %s has no member yet that could read the repository", a.cluster.Name)
	}
	return member, nil
}

// run has a member answer a query, and copies what it prints.
func (a *archiveSource) run(ctx context.Context, query agentapi.ArchiveQuery, out io.Writer) error {
	member, err := a.reader()
	if err != nil {
		return err
	}
	query.Repository = a.repository.Name
	text, err := json.Marshal(query)
	if err != nil {
		return err
	}
	var stderr sharedBuffer
	argv := []string{naming.DirPrograms + "/" + naming.FileProgram, agentapi.CommandReadArchive, "--cluster=" + a.cluster.Name, string(text)}
	err = a.exec(ctx, member, argv, out, &stderr)
	said := screen.Clean(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "Error: "))
	switch _, exited := errors.AsType[exec.CodeExitError](err); {
	case err == nil:
		return nil
	case exited && strings.HasPrefix(said, "unknown command"):
		return fmt.Errorf("%s runs an earlier release of Howdah. Run: howdah restart %s -n %s", member, a.cluster.Name, a.cluster.Namespace)
	case exited && said != "":
		return fmt.Errorf("%s: %s", member, said)
	}
	return fmt.Errorf("reading the repository in %s: %w", member, err)
}

// ask is run for a query whose answers are JSON.
func (a *archiveSource) ask(ctx context.Context, query agentapi.ArchiveQuery, each func(agentapi.ArchiveAnswer)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers, out := io.Pipe()
	defer answers.Close()
	go func() { _ = out.CloseWithError(a.run(ctx, query, out)) }()
	for decoder := json.NewDecoder(answers); ; {
		var answer agentapi.ArchiveAnswer
		if err := decoder.Decode(&answer); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		each(answer)
	}
}
