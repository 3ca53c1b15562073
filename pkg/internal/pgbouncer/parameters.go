package pgbouncer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// LongestPause is how long clients may be held. No timeout of a user's may end their wait sooner.
const LongestPause = 30 * time.Second

// parameter is a setting that users may change.
type parameter struct {
	standard    string
	least, most float64
	// seconds is set for a time, which may have a fraction. Anything else is a whole number.
	seconds bool
	// zeroDisables admits 0, which is below least.
	zeroDisables bool
	// why explains a bound that PgBouncer itself does not have.
	why string
}

func parameters() map[string]parameter {
	const day, outlastPause = 86400, "since clients may wait that long for a new primary"
	pause := LongestPause.Seconds()
	return map[string]parameter{
		"query_wait_timeout": {standard: "120", least: pause, most: day, seconds: true, zeroDisables: true, why: outlastPause},
		// It counts the wait for a server connection too.
		"query_timeout":            {standard: "0", least: pause, most: day, seconds: true, zeroDisables: true, why: outlastPause},
		"client_login_timeout":     {standard: "60", least: pause, most: day, seconds: true, why: outlastPause},
		"client_idle_timeout":      {standard: "0", least: 1, most: 7 * day, seconds: true, zeroDisables: true},
		"idle_transaction_timeout": {standard: "0", least: 1, most: day, seconds: true, zeroDisables: true},
		"cancel_wait_timeout":      {standard: "10", least: 1, most: day, seconds: true},
		"server_connect_timeout":   {standard: "10", least: 1, most: 60, seconds: true},
		"server_idle_timeout":      {standard: "600", least: 1, most: day, seconds: true, zeroDisables: true},
		"server_check_delay":       {standard: "30", most: day, seconds: true},
		"server_lifetime": {
			standard: "600", most: 3600, seconds: true,
			why: "since what PostgreSQL checks or sets at login reaches a pool only with its next connection",
		},
		"min_pool_size":           {standard: "0", most: 10000},
		"max_prepared_statements": {standard: "200", least: 1, most: 10000},
		"server_round_robin":      {standard: "0", most: 1},
	}
}

// CheckParameter returns an error, to follow the parameter's name, unless users may give it that value.
func CheckParameter(name, value string) error {
	p, known := parameters()[name]
	if !known {
		return refusal(name)
	}
	n, err := strconv.ParseFloat(value, 64)
	// PgBouncer would read 010 as octal.
	plain := err == nil && strconv.FormatFloat(n, 'f', -1, 64) == value && (p.seconds || !strings.Contains(value, "."))
	if plain && value != "-0" && (p.least <= n && n <= p.most || p.zeroDisables && n == 0) {
		return nil
	}
	message := fmt.Sprintf("must be a whole number from %.0f to %.0f", p.least, p.most)
	if p.seconds {
		message = fmt.Sprintf("must be a number of seconds, with no unit, from %.0f to %.0f", p.least, p.most)
	}
	if p.zeroDisables {
		message += " or 0 for no limit"
	}
	if p.why != "" {
		message += ", " + p.why
	}
	return errors.New(message)
}

// NearestAllowed returns the bound of a parameter that a number lies beyond. It is empty for any other value, and for a
// zero that switches off what cannot be switched off.
func NearestAllowed(name, value string) string {
	p, known := parameters()[name]
	n, err := strconv.ParseFloat(value, 64)
	if known && err == nil && n > 0 && (n < p.least || n > p.most) {
		return strconv.FormatFloat(min(max(n, p.least), p.most), 'f', -1, 64)
	}
	return ""
}

func refusal(name string) error {
	switch name {
	case "pool_mode":
		return errors.New("has a field of its own: set mode")
	case "default_pool_size", "max_db_connections", "reserve_pool_size", "reserve_pool_timeout":
		return errors.New("cannot be set, since serverConnections sizes the pools")
	case "max_client_conn":
		return errors.New("has a field of its own: set clientConnections")
	case "max_user_connections":
		return errors.New("cannot be set, since it follows from the role's connectionLimit")
	}
	return fmt.Errorf("cannot be set. These can: %s", strings.Join(slices.Sorted(maps.Keys(parameters())), ", "))
}

// parameterSettings gives every parameter a value. One that only a later operator allows is ignored.
func parameterSettings(given map[string]string) (settings [][2]string) {
	all := parameters()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		value := given[name]
		if CheckParameter(name, value) != nil {
			value = all[name].standard
		}
		settings = append(settings, [2]string{name, value})
	}
	return settings
}
