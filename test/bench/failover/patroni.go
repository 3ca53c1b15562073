//go:build lab

package main

import (
	"bytes"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

//go:embed patroni.yaml
var patroniTemplate string

// patroni has its default timings or, if tuned, synchronous mode and its fastest.
type patroni struct {
	*harness.Space
	tuned    bool
	password string
}

func patroniManifest(tuned bool, password string) (string, error) {
	var manifest strings.Builder
	err := template.Must(template.New("patroni").Parse(patroniTemplate)).Execute(&manifest, struct {
		Tuned    bool
		Password string
	}{tuned, password})
	return manifest.String(), err
}

func startPatroni(lab *harness.Lab, tuned bool) *patroni {
	p := &patroni{Space: lab.NewSpace("patroni"), tuned: tuned, password: rand.Text()}
	manifest, err := patroniManifest(tuned, rand.Text())
	p.Must(err)
	_, err = p.Kubectl(p.Context(), manifest, "create", "--filename=-")
	p.Must(err)
	p.Await("Patroni's first leader", func() error {
		leader, _, err := p.leader()
		if err == nil {
			_, err = p.Kubectl(p.Context(), "CREATE ROLE app LOGIN PASSWORD '"+p.password+"'; CREATE DATABASE app OWNER app",
				"exec", "--stdin", leader.Name, "--", "psql", "-Xq", "--set=ON_ERROR_STOP=1")
		}
		return err
	})
	return p
}

func (p *patroni) space() *harness.Space { return p.Space }

func (p *patroni) URI() string {
	return fmt.Sprintf("postgresql://app:%s@db.%s.svc:5432/app?sslmode=disable&target_session_attrs=read-write", p.password, p.Namespace)
}

func (p *patroni) leader() (*corev1.Pod, []*corev1.Pod, error) {
	pods, err := p.ListPods()
	if err != nil {
		return nil, nil, err
	}
	leaders := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.Labels["role"] != "primary" })
	if len(leaders) != 1 {
		return nil, nil, fmt.Errorf("%d pods bear the primary's label", len(leaders))
	}
	return leaders[0], pods, nil
}

func (p *patroni) awaitHealthy() (leader *corev1.Pod) {
	p.AwaitWithin(3*harness.Patience, "a healthy Patroni in "+p.Namespace, func() error {
		var pods []*corev1.Pod
		var err error
		if leader, pods, err = p.leader(); err != nil {
			return err
		}
		if err := errors.Join(harness.Expect(len(pods) == 3, "there are %d pods", len(pods)), p.CheckReplication(pods, leader.Name)); err != nil {
			return err
		}
		// Patroni decides by its own view, which is one cycle behind PostgreSQL's.
		body, err := p.call(leader, http.MethodGet, "/cluster", nil)
		if err != nil {
			return err
		}
		var cluster struct {
			Members []struct{ Role, State string }
		}
		if err := json.Unmarshal(body, &cluster); err != nil {
			return err
		}
		var got []string
		for _, m := range cluster.Members {
			got = append(got, m.Role+" "+m.State)
		}
		want := []string{"leader running", "replica streaming", "replica streaming"}
		if p.tuned {
			want[2] = "sync_standby streaming"
		}
		slices.Sort(got)
		return harness.Expect(slices.Equal(got, want), "the members are %q", got)
	})
	return leader
}

func (p *patroni) switchover(from *corev1.Pod) error {
	body, err := json.Marshal(map[string]string{"leader": from.Name})
	if err == nil {
		_, err = p.call(from, http.MethodPost, "/switchover", body)
	}
	return err
}

func (p *patroni) call(pod *corev1.Pod, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(p.Context(), method, "http://"+net.JoinHostPort(pod.Status.PodIP, "8008")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Patience / 2}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return answer, errors.Join(err, harness.Expect(response.StatusCode == http.StatusOK, "%s: %s: %s", path, response.Status, answer))
}
