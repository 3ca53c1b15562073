// Package parameters reads a spec's parameters and access rules, and checks them as far as it can without a server.
// It is pure. Whether PostgreSQL knows a name, and takes a value, is for the agents to find out.
package parameters

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/internal/postgres"
)

// The limits keep all of a spec's values well within one ConfigMap, and a tenant's within one request to an agent.
const (
	maxNameBytes  = 127
	maxValueBytes = 2048
	maxTotalBytes = 32 << 10
)

// ErrNoScalar is the error for a value that is a list or a map.
var ErrNoScalar = errors.New(`must be a string, a number or a boolean. Write a list as one string, such as "a, b"`)

var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)?$`) })

// Read returns the parameters as postgresql.conf takes them, by lower-case name, and the access rules. Each of the
// errors names its field; if there are any, nothing else is returned.
func Read(spec *v1alpha1.PGClusterSpec) (values map[string]string, rules []string, errs field.ErrorList) {
	values = map[string]string{}
	spelled := map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(spec.Parameters)) {
		if len(written) > maxNameBytes || !namePattern().MatchString(written) {
			errs = append(errs, invalid(parametersPath, "has %.127q, which is no parameter's name: "+
				"a name has letters, digits, underscores and at most one dot", written))
			continue
		}
		name := strings.ToLower(written)
		value, err := read(name, spec.Parameters[written], int(spec.Members))
		if twin, taken := spelled[name]; taken && err == nil {
			err = fmt.Errorf("is the same parameter as %s. Remove one of them", twin)
		}
		if err != nil {
			errs = append(errs, invalid(parametersPath.Child(written), "%v", err))
		}
		values[name], spelled[name] = value, written
	}
	if err := checkTotalSize(values); err != nil {
		errs = append(errs, err)
	}
	for i, line := range spec.HBA {
		line = strings.TrimSpace(line) // a block scalar ends in a newline
		if err := postgres.CheckRule(line); err != nil {
			errs = append(errs, invalid(field.NewPath("spec", "hba").Index(i), "%v", err))
		} else if spec.Superuser == nil && postgres.NamesSuperuser(line) {
			errs = append(errs, invalid(field.NewPath("spec", "hba").Index(i),
				"postgres cannot log in over the network: set spec.superuser, or add a role with superuser instead"))
		}
		rules = append(rules, line)
	}
	if len(errs) > 0 {
		return nil, nil, errs
	}
	return values, rules, nil
}

var parametersPath = field.NewPath("spec", "parameters")

func invalid(path *field.Path, format string, args ...any) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(format, args...))
}

func sizeOf(values map[string]string) (total int) {
	for name, value := range values {
		total += len(name) + len(value)
	}
	return total
}

func checkTotalSize(values map[string]string) *field.Error {
	if sizeOf(values) > maxTotalBytes {
		return invalid(parametersPath, "has more than %d KiB of names and values", maxTotalBytes>>10)
	}
	return nil
}

func read(name string, written v1alpha1.ParameterValue, members int) (string, error) {
	if why := Owned(name); why != "" {
		return "", fmt.Errorf("belongs to Howdah: %s. Remove it", why)
	}
	value, err := text(written)
	if err != nil {
		return "", err
	}
	least, counted := leastOf(name, members)
	if !counted {
		return value, nil
	}
	// PostgreSQL would read 0x10 and 010 too, but agents compare these.
	if n, err := strconv.Atoi(value); err != nil || n < least || strconv.Itoa(n) != value {
		return "", fmt.Errorf("must be a whole number, %d or more", least)
	}
	return value, nil
}

// leastOf gives what Howdah itself needs of a parameter that counts something.
func leastOf(name string, members int) (least int, counted bool) {
	switch name {
	case "max_wal_senders", "max_replication_slots":
		// Each member may be in the middle of being replaced, or of being cloned over two connections.
		return 2*members + 2, true
	case "max_connections":
		return 10, true
	case "superuser_reserved_connections":
		return 3, true
	}
	_, counted = postgres.StandbyLimits()[name]
	return 0, counted
}

func text(written v1alpha1.ParameterValue) (string, error) {
	var number json.Number
	var value string
	switch raw := string(written.JSON); {
	case raw == "true": // as YAML reads on
		return "on", nil
	case raw == "false":
		return "off", nil
	case strings.HasPrefix(raw, `"`) && json.Unmarshal(written.JSON, &value) == nil:
		value = strings.TrimRight(value, "\r\n") // a block scalar ends in a newline
	case json.Unmarshal(written.JSON, &number) == nil && number != "":
		value = number.String()
		if f, err := number.Float64(); err == nil && strings.ContainsAny(value, ".eE") {
			value = strconv.FormatFloat(f, 'f', -1, 64)
		}
	default:
		return "", ErrNoScalar
	}
	switch {
	case len(value) > maxValueBytes:
		return "", fmt.Errorf("is longer than %d bytes", maxValueBytes)
	case strings.ContainsRune(value, 0):
		return "", errors.New("holds a NUL character")
	}
	return value, nil
}
