package zalando

import (
	"slices"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
)

// variable is a setting of Spilo's.
type variable struct {
	// text is empty if the value is hidden, as it is in a Secret. secret is the reference to that, if there is one.
	text         string
	hidden       bool
	secret, from *source.Field
}

func (v variable) isSet() bool { return v.text != "" || v.hidden }

// environment is that of the old pods, as far as the input shows it.
type environment struct {
	variables map[string]variable
	// These name the sources of further variables that are not in the input.
	missingConfigMaps, missingSecrets []*source.Field
}

// environment reads the sources in the order in which they override each other.
func (c cluster) environment() environment {
	e := environment{variables: map[string]variable{}}
	for key, name := range map[string]string{
		"wal_s3_bucket": "WAL_S3_BUCKET", "wal_gs_bucket": "WAL_GS_BUCKET", "wal_az_storage_account": "AZURE_STORAGE_ACCOUNT",
		"aws_region": "AWS_REGION",
	} {
		if setting := c.setting("aws_or_gcp." + key); setting != nil {
			e.variables[name] = variable{text: setting.Peek(), from: setting}
		}
	}
	c.addConfigMap(&e, c.setting("kubernetes.pod_environment_configmap"))
	c.addSecret(&e, c.setting("kubernetes.pod_environment_secret"))
	for _, given := range c.Old.At("envFrom").Items() {
		c.addConfigMap(&e, given.At("configMapRef.name"))
		c.addSecret(&e, given.At("secretRef.name"))
	}
	for _, given := range c.Old.At("env").Items() {
		e.variables[given.At("name").Peek()] = variable{
			text: given.At("value").Peek(), hidden: given.At("valueFrom") != nil, secret: given.At("valueFrom.secretKeyRef"), from: given,
		}
	}
	return e
}

// addConfigMap takes a name that may begin with another namespace.
func (c cluster) addConfigMap(e *environment, reference *source.Field) {
	if reference == nil {
		return
	}
	found := c.Find("", "ConfigMap", "metadata.name", reference.Peek())
	if namespace, name, qualified := source.Cut(reference.Peek(), "/"); qualified {
		found = slices.DeleteFunc(c.All("", "ConfigMap"), func(d *source.Document) bool {
			return d.GetName() != name || d.GetNamespace() != namespace && d.GetNamespace() != ""
		})
	}
	if len(found) == 0 {
		e.missingConfigMaps = append(e.missingConfigMaps, reference)
		return
	}
	found[0].UseWhole()
	for _, entry := range found[0].Root.At("data").Entries() {
		e.variables[entry.Key] = variable{text: entry.Peek(), from: entry}
	}
}

// addSecret reads only the names of the keys.
func (c cluster) addSecret(e *environment, reference *source.Field) {
	found := c.Find("", "Secret", "metadata.name", reference.Peek())
	if len(found) == 0 && reference != nil {
		e.missingSecrets = append(e.missingSecrets, reference)
	}
	for _, d := range found {
		for _, entry := range slices.Concat(d.Root.At("data").Entries(), d.Root.At("stringData").Entries()) {
			e.variables[entry.Key] = variable{hidden: true, from: entry}
		}
	}
}
