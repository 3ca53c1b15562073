package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const plainSpec = "version: 17, storage: {size: 1Gi}, "

func TestASpecCannotReachBeyondItsNamespace(t *testing.T) {
	s := newSite(t)
	check := func(spec, complaint string) { s.expect(manifest("shop", plainSpec+spec), "", complaint) }
	for given, field := range map[string]string{
		"securityContext: {privileged: true}":                    "securityContext.privileged",
		"securityContext: {capabilities: {add: [SYS_ADMIN]}}":    "securityContext.capabilities.add[0]",
		"securityContext: {procMount: Unmasked}":                 "securityContext.procMount",
		"securityContext: {seccompProfile: {type: Unconfined}}":  "securityContext.seccompProfile.type",
		"securityContext: {appArmorProfile: {type: Unconfined}}": "securityContext.appArmorProfile.type",
		"securityContext: {seLinuxOptions: {type: spc_t}}":       "securityContext.seLinuxOptions.type",
		"securityContext: {windowsOptions: {hostProcess: true}}": "securityContext.windowsOptions.hostProcess",
		"ports: [{containerPort: 80, hostPort: 80}]":             "ports[0].hostPort",
		"livenessProbe: {httpGet: {host: a.invalid, port: 80}}":  "livenessProbe.httpGet.host",
	} {
		for _, list := range []string{"containers", "initContainers"} {
			check(fmt.Sprintf("pod: {%s: [{name: a, %s}]}", list, given), "spec.pod."+list+"[0]."+field)
		}
	}
	const apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, namespaceSelector: {}}]}}"
	ingress := func(annotation string) string {
		return "expose: {ingress: {host: db.example.com, annotations: {" + annotation + ": a}}}"
	}
	for spec, complaint := range map[string]string{
		"pod: {volumes: [{name: a, hostPath: {path: /}}]}":                                       "spec.pod.volumes[0].hostPath",
		"pod: {volumes: [{name: a, nfs: {server: a.invalid, path: /}}]}":                         "spec.pod.volumes[0].nfs",
		"pod: {volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {volumeName: a}}}}]}": "spec.volumeName",
		"pod: {securityContext: {seccompProfile: {type: Unconfined}}}":                           "spec.pod.securityContext.seccompProfile.type",
		"pod: {annotations: {container.apparmor.security.beta.kubernetes.io/a: unconfined}}":     "spec.pod.annotations",
		"pod: {priorityClassName: system-node-critical}":                                         "spec.pod.priorityClassName",
		"pooler: {pod: {priorityClassName: system-node-critical}}":                               "spec.pooler.pod.priorityClassName",
		"pod: {" + apart + "}":              "spec.pod.affinity",
		"racks: [{name: a, " + apart + "}]": "spec.racks[0].affinity",

		ingress("nginx.ingress.kubernetes.io/stream-snippet"):  "spec.expose.ingress.annotations",
		ingress("nginx.ingress.kubernetes.io/auth-tls-secret"): "spec.expose.ingress.annotations",
		ingress("haproxy-ingress.github.io/config-backend"):    "spec.expose.ingress.annotations",

		"pod: {serviceAccountName: howdah}":             "unknown field",
		"pod: {hostNetwork: true}":                      "unknown field",
		"expose: {primary: {externalIPs: [192.0.2.1]}}": "unknown field",
		"expose: {primary: {type: ExternalName}}":       "spec.expose.primary.type",
		"tls: {secretName: other/tls}":                  "spec.tls.secretName",
		"roles: [{name: a, secretName: ../other}]":      "spec.roles[0].secretName",

		"pod: {priorityClassName: databases, volumes: [{name: a, emptyDir: {}}, {name: b, secret: {secretName: b}}]}":                     "",
		"pod: {containers: [{name: a, ports: [{containerPort: 80}], securityContext: {privileged: false, capabilities: {add: [KILL]}}}]}": "",
		ingress("haproxy.org/allow-list"):                    "",
		ingress("ingress.cilium.io/tls-passthrough"):         "",
		ingress("haproxy.router.openshift.io/ip_allowlist"):  "",
		ingress("external-dns.alpha.kubernetes.io/hostname"): "",
	} {
		check(spec, complaint)
	}

	tenant := "{apiVersion: howdah.dev/v1alpha1, kind: PGDatabase, metadata: {name: a}, " +
		"spec: {clusterRef: {name: shop}, pooler: {pod: {priorityClassName: system-node-critical}}}}"
	err := howdah.HowdahV1alpha1().RESTClient().Post().Namespace(s.namespace).Resource("pgdatabases").Param("dryRun", metav1.DryRunAll).
		Body(must(yaml.YAMLToJSON([]byte(tenant)))(t)).Do(t.Context()).Error()
	if err == nil || !strings.Contains(err.Error(), "spec.pooler.pod.priorityClassName") {
		t.Errorf("a tenant's poolers with a class of Kubernetes' own: got %v", err)
	}
}

// A new field that names a namespace must be weighed against docs/security.md before it is listed here.
func TestOnlyKnownFieldsNameANamespace(t *testing.T) {
	known := []string{
		".clusterRef.namespace",        // the cluster must admit the tenant
		".tenants.namespaceSelector",   // which is how it does
		".branching.namespaceSelector", // or the branch, which then gets masked data
		".archive.namespace",           // a folder, read with this namespace's credentials
		".template.metadata.namespace", // in the remote, with this namespace's kubeconfig
		".dataSourceRef.namespace",     // refused
		".storageos.volumeNamespace",   // refused
	}
	type schema struct {
		Properties map[string]*schema
		Items      *schema
	}
	found := map[string]bool{}
	var walk func(path string, s *schema)
	walk = func(path string, s *schema) {
		for s.Items != nil {
			s = s.Items
		}
		for name, inner := range s.Properties {
			field := path + "." + name
			if i := slices.IndexFunc(known, func(end string) bool { return strings.HasSuffix(field, end) }); i >= 0 {
				found[known[i]] = true
			} else if strings.Contains(strings.ToLower(name), "namespace") && !strings.Contains(path, ".affinity.") &&
				!strings.Contains(path, ".volumeClaimTemplate.metadata") { // where Kubernetes admits none
				t.Errorf("%s names a namespace", field)
			}
			walk(field, inner)
		}
	}
	for _, path := range must(filepath.Glob(manifests + "/crds/*.yaml"))(t) {
		var crd struct {
			Spec struct {
				Versions []struct {
					Schema struct{ OpenAPIV3Schema schema }
				}
			}
		}
		if err := yaml.Unmarshal(must(os.ReadFile(path))(t), &crd); err != nil {
			t.Fatal(err)
		}
		if spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]; spec != nil {
			walk(filepath.Base(path), spec)
		}
	}
	if len(found) != len(known) {
		t.Errorf("of %q, only these exist: %v", known, found)
	}
}

func TestASpecPastALimitIsRefused(t *testing.T) {
	s := newSite(t)
	sql := func(lengths ...int) string {
		var statements []string
		for _, length := range lengths {
			statements = append(statements, strings.Repeat("x", length))
		}
		return "bootstrap: {initdb: {sql: [" + strings.Join(statements, ", ") + "]}}"
	}
	for spec, complaint := range map[string]string{
		sql(64<<10, 64<<10):    "",
		sql(64<<10, 64<<10, 1): "spec.bootstrap.initdb.sql",
		"parameters: {a.b: " + strings.Repeat("x", 2048) + "}":                       "",
		"parameters: {a.b: " + strings.Repeat("x", 2049) + "}":                       "spec.parameters.a.b",
		"pod: {containers: [{name: a, args: [" + strings.Repeat("x, ", 257) + "]}]}": "spec.pod.containers[0].args",
	} {
		s.expect(manifest("shop", plainSpec+spec), "", complaint)
	}
}
