package controlplane

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"strconv"
	"strings"
)

// Operator is a replica of Howdah's operator.
type Operator struct {
	*Process
	// URL is where it serves health and metrics.
	URL string
}

// Token returns a new token of a ServiceAccount.
func (c *ControlPlane) Token(ctx context.Context, namespace, account string) (string, error) {
	token, err := c.Kubectl(ctx, "", "create", "token", account, "--namespace="+namespace)
	return strings.TrimSpace(token), err
}

// StartOperator runs program under the ServiceAccount of install.yaml, until it is killed or the control plane stops.
func (c *ControlPlane) StartOperator(ctx context.Context, program string, flags ...string) (*Operator, error) {
	token, err := c.Token(ctx, "howdah-system", "howdah")
	if err != nil {
		return nil, err
	}
	kubeconfig, err := c.KubeconfigFor(token)
	if err != nil {
		return nil, err
	}
	ports, err := reservePorts(1)
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + strconv.Itoa(ports[0])
	p, err := startProcess(filepath.Join(c.dir, "operator-"+rand.Text()+".log"), c.operatorEnv, program,
		append([]string{"operator", "--kubeconfig=" + kubeconfig, "--http-address=" + address}, flags...)...)
	if err != nil {
		return nil, err
	}
	c.processes = append(c.processes, p)
	return &Operator{p, "http://" + address}, nil
}
