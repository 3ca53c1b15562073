package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"
)

// rejectSuperuser goes before ownRules, unless the spec lets the Superuser log in over the network.
const rejectSuperuser = "host all " + Superuser + " all reject\n"

// ownRules come first, so that no other rule can lock Howdah out or let its roles in.
// The socket needs no password: its directory is open to the server's own UID only, which owns the data anyway.
const ownRules = `local all all trust
local replication all trust
host replication ` + Superuser + ` all reject
host all ` + FallbackSuperuser + ` all reject
host replication ` + FallbackSuperuser + ` all reject
host all ` + Monitor + `,` + QueryRole + `,` + TenantQueryRole + ` all reject
hostssl replication ` + Replicator + ` all scram-sha-256
hostssl ` + adminDatabase + ` ` + Replicator + ` all scram-sha-256
host all ` + Replicator + ` all reject
host replication ` + Replicator + ` all reject
`

// RejectAll is the rule that turns every client away.
const RejectAll = "host all all all reject"

// These two are also in library/howdah.c.
const (
	// tryAgain ends a rule that rejects clients only for a while. Howdah's library then gives them SQLSTATE 57P03, where
	// PostgreSQL's own 28000 looks like a wrong login. The rule rejects with or without the library.
	tryAgain = " # howdah: try again"
	// PrimaryHostSetting lists the names of the primary's Services, separated by commas. The library has a standby refuse
	// the clients that connect by one of them.
	PrimaryHostSetting = "howdah.primary_host"
	// StandbyHostSetting is the same for the standbys' Services, whose clients a primary refuses.
	StandbyHostSetting = "howdah.standby_host"
)

// shutOutRules take the place of the user's while no client is admitted.
const shutOutRules = RejectAll + tryAgain + "\nhost replication all all reject" + tryAgain + "\n"

const defaultRule = "hostssl all all all scram-sha-256"

// accessRules writes pg_hba.conf. The user's rules are there only while clients are admitted. So an error in them can
// never keep PostgreSQL from loading the file that shuts clients out.
func (c Config) accessRules() string {
	var b strings.Builder
	if c.RefuseMembers {
		b.WriteString("host replication " + Replicator + " all reject\n")
	}
	if !c.AdmitSuperuser {
		b.WriteString(rejectSuperuser)
	}
	if b.WriteString(ownRules); !c.Admit {
		return b.String() + shutOutRules
	}
	b.WriteString(c.certificateRules())
	for _, line := range append(slices.Clone(c.Rules), defaultRule) {
		if r, err := parseRule(line); err == nil {
			b.WriteString(r.tenantRules())
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}

// rule is a line of pg_hba.conf for connections over the network.
type rule struct {
	kind, database, user, address string
	// rest is the method and its options.
	rest []string
}

func (r rule) method() string { return r.rest[0] }

// ruleFields splits a line as PostgreSQL does: quotes protect anything, and a list goes on after its comma.
func ruleFields(line string) (fields []string) {
	var field string
	quoted := false
	for _, c := range line {
		quoted = quoted != (c == '"')
		if !quoted && c == '#' {
			break
		}
		if quoted || c != ' ' && c != '\t' {
			field += string(c)
		} else if field != "" && !strings.HasSuffix(field, ",") {
			fields, field = append(fields, field), ""
		}
	}
	if field != "" {
		fields = append(fields, field)
	}
	return fields
}

var errNoRule = errors.New("it is blank, or only a comment")

func parseRule(line string) (rule, error) {
	fields := ruleFields(line)
	if len(fields) > 4 {
		if _, err := netip.ParseAddr(fields[4]); err == nil { // a mask
			fields = slices.Replace(fields, 3, 5, fields[3]+" "+fields[4])
		}
	}
	switch {
	case strings.ContainsFunc(line, func(c rune) bool { return unicode.IsControl(c) && c != '\t' }) || strings.HasSuffix(line, `\`):
		return rule{}, errors.New("it must be one line: give each rule an item of its own")
	case len(fields) == 0:
		return rule{}, errNoRule
	case strings.HasSuffix(fields[len(fields)-1], `\`): // tenantRules repeats this field at the end of a line
		return rule{}, errors.New("it must not end in a backslash")
	case !slices.Contains([]string{"host", "hostssl", "hostnossl", "hostgssenc", "hostnogssenc"}, fields[0]):
		return rule{}, errors.New("it must begin with host, hostssl, hostnossl, hostgssenc or hostnogssenc: only Howdah uses the local socket")
	case len(fields) < 5:
		return rule{}, errors.New("it needs a type, a database, a user, an address and a method, as in: hostssl all reporting 10.0.0.0/8 reject")
	}
	return rule{kind: fields[0], database: fields[1], user: fields[2], address: fields[3], rest: fields[4:]}, nil
}

// CheckRule finds the errors in an access rule that can be found without a server. It never quotes the rule, whose
// options may hold a password.
func CheckRule(line string) error {
	r, err := parseRule(line)
	if errors.Is(err, errNoRule) {
		return nil
	} else if err != nil {
		return err
	}
	if r.names(Replicator) {
		return fmt.Errorf("the rules for %s are Howdah's own", Replicator)
	}
	return nil
}

// NamesSuperuser reports whether an access rule admits the Superuser by name.
func NamesSuperuser(line string) bool {
	r, err := parseRule(line)
	return err == nil && r.names(Superuser) && r.method() != "reject"
}

func (r rule) names(role string) bool {
	return slices.ContainsFunc(strings.Split(r.user, ","), func(user string) bool { return strings.Trim(user, `"`) == role })
}

// OnlySCRAM reports whether every client that these rules admit logs in by SCRAM.
func OnlySCRAM(rules []string) bool {
	return !slices.ContainsFunc(rules, func(line string) bool {
		r, err := parseRule(line)
		return err == nil && r.method() != "scram-sha-256" && r.method() != "reject"
	})
}

// RuleRefusal is PostgreSQL's objection to one of some access rules.
type RuleRefusal struct {
	Index int
	Cause string
}

// TryRules has the server parse rules without putting them in force. It returns nil if it would take them all.
func (s *Server) TryRules(ctx context.Context, session *Session, rules []string) (*RuleRefusal, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	// A reload that is still under way would fail on an invalid new rule, and leave an older configuration in force.
	if err := errors.Join(s.Configure(ctx, s.config), s.Confirm(ctx)); err != nil {
		return nil, err
	}
	// pg_hba_file_rules reads the real file. The new rules come after a reject, in case anybody reloads meanwhile.
	current := s.config.accessRules()
	before := current + RejectAll + "\nhost replication all all reject\n"
	var refusal RuleRefusal
	err := s.in.writeRunFile("pg_hba.conf", before+strings.Join(rules, "\n")+"\n")
	if err == nil {
		err = session.conn.QueryRow(ctx, `SELECT line_number - $1 - 1, coalesce(error, 'its log has the cause') FROM pg_hba_file_rules
			WHERE line_number > $1 AND (error IS NOT NULL OR type IS NULL) ORDER BY 1 LIMIT 1`,
			strings.Count(before, "\n")).Scan(&refusal.Index, &refusal.Cause)
	}
	switch errRestore := s.in.writeRunFile("pg_hba.conf", current); {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, errRestore
	case err != nil || errRestore != nil:
		return nil, errors.Join(err, errRestore)
	}
	return &refusal, nil
}
