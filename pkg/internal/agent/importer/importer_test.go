package importer

import (
	"errors"
	"strings"
	"testing"

	"github.com/howdah-operator/howdah/pkg/internal/pgimport"
)

func TestFailedLoginNamesItsRemedy(t *testing.T) {
	for cause, want := range map[string]string{
		"server refused TLS connection": "does not offer TLS. Turn on ssl there. To do without, give no ca.crt and set " +
			"spec.bootstrap.import.server.minimumSecurity to Plaintext",
		"channel binding required": "minimumSecurity to Encrypted",
		"no such host":             "no such host. Check spec.bootstrap.import.server, its Secret",
	} {
		if got := problemOf(&pgimport.LoginError{Database: "app", Err: errors.New(cause)}).Message; !strings.Contains(got, want) {
			t.Errorf("%s: got %q", cause, got)
		}
	}
}

func TestSchemaChangeSaysWhatHelps(t *testing.T) {
	got := (&follower{changes: []string{"altered table public.orders in app"}}).problem().Message
	for _, want := range []string{"undo that at the source", "same DDL here does not help", "kubectl delete pvc,lease -l howdah.dev/cluster="} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}
