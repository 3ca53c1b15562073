package build

import (
	"regexp"
	"slices"
	"strings"

	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/report"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/convert/source"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// AccessRule carries over a line of pg_hba.conf. ownUsers are the roles and groups that only the old operator uses. The
// roles must be listed by now.
func (c *Cluster) AccessRule(line string, from *source.Field, ownUsers ...string) {
	text, _, _ := source.Cut(line, "#")
	words := source.Words(text)
	var user string
	if len(words) > 2 {
		user = strings.Trim(words[2], `"`)
	}
	uses := func(methods string) bool {
		return regexp.MustCompile(`^\s*host\S*(\s+\S+){3,4}\s+(` + methods + `)(\s|$)`).MatchString(text)
	}
	switch {
	case len(words) == 0:
		from.Leave(report.Trivial("it is no rule"))
	case words[0] == "local":
		from.Leave(report.Trivial("only Howdah uses the local socket"))
	case slices.Contains(ownUsers, user):
		from.Leave(report.Trivial("it is for the old operator's own roles"))
	case user == postgres.Superuser && !uses("reject") && c.Spec.At("superuser").Absent():
		from.Leave(report.Lost(report.Access, "postgres does not log in over the network without spec.superuser"))
	case strings.Contains(text, "${podselector:"):
		from.Leave(report.Lost(report.Access, "a rule cannot select pods. Write their network, or use a NetworkPolicy"))
	case (uses("cert") || strings.Contains(text, " clientcert=")) && !c.hasCertificate(user):
		from.Leave(report.Lost(report.Access, "Howdah issues client certificates itself. Give the role authentication: Certificate in spec.roles"))
	case uses("cert"):
		from.Leave(report.Trivial("the role has authentication: Certificate"))
	// PostgreSQL would refuse the whole file, or every login, for these.
	case uses("pam|ident|gss"), strings.Contains(text, " map="):
		from.Leave(report.Lost(report.Access, "its method needs files that a member does not have"))
	default:
		from.Take()
		c.Spec.At("hba").Add().Set(strings.TrimSpace(line), from)
	}
}

// AccessRules carries over a list of lines.
func (c *Cluster) AccessRules(rules *source.Field, ownUsers ...string) {
	for _, rule := range rules.Items() {
		if rule.IsScalar() {
			c.AccessRule(rule.Peek(), rule, ownUsers...)
		}
	}
}

// LastAccessRule adds the rule that decides for a client that matches none of the others.
func (c *Cluster) LastAccessRule(line string) { c.Spec.At("hba").Include(line, nil) }

func (c *Cluster) hasCertificate(user string) bool {
	role := c.Spec.At("roles").Lookup(user)
	return role != nil && !role.At("authentication").Absent()
}
