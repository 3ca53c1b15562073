package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/activity"
	"github.com/howdah-operator/howdah/pkg/cmd/internal/screen"
	"github.com/howdah-operator/howdah/pkg/internal/agentapi"
)

// maxChangesShown is for one event. A DROP SCHEMA may take thousands of tables.
const maxChangesShown = 5

func printHistory(s screen.Screen, history agentapi.History, query agentapi.HistoryQuery, subject metav1.Object) {
	note := func(tone screen.Tone, format string, args ...any) {
		s.Paragraph(screen.Text{}, tone.Of(fmt.Sprintf(format, args...)))
	}
	var periods []string
	for _, p := range history.Periods {
		periods = append(periods, fmt.Sprintf("from %s until %s", screen.Time(p.From), screen.Time(p.To)))
	}
	switch {
	case len(periods) == 0:
		note(screen.Wary, "Archive %s is not known to hold all commits of any part of that period.", history.Archive)
	case len(periods) > 1:
		note(screen.Wary, "Archive %s, %s. WAL is missing in between.", history.Archive, strings.Join(periods, " and "))
	default:
		note(screen.Plain, "Archive %s, %s", history.Archive, periods[0])
	}
	s.Line()

	var rows [][]screen.Text
	for _, event := range history.Events {
		database := fmt.Sprintf("(OID %d)", event.DatabaseOID)
		if event.Database != "" {
			database = databaseArgument(event.Database)
		}
		lead := []screen.Text{screen.Strong.Of(event.ID), screen.Plain.Of(screen.Time(event.Time)), screen.Plain.Of(database)}
		for _, line := range describeEvent(event) {
			rows = append(rows, append(lead, line))
			lead = []screen.Text{screen.Plain.Of(" "), screen.Plain.Of(" "), screen.Plain.Of(" ")}
		}
	}
	if len(rows) == 0 {
		note(screen.Plain, "Found no drop, truncate or unusually large transaction. Try an earlier --since, or --min-rows.")
	} else {
		s.Table("ID TIME DATABASE CHANGE", rows)
		s.Line()
	}

	if history.Omitted > 0 {
		note(screen.Wary, "Not shown: %s. Raise --limit, or use --until.", screen.Count(history.Omitted, "earlier event"))
	}
	if history.Repeated > 0 {
		note(screen.Wary, "Not shown: %s of what was dropped or truncated many times. Use --until.", screen.Count(history.Repeated, "earlier event"))
	}
	if len(history.OtherArchives) > 0 {
		note(screen.Plain, "The period begins before this archive. Other clusters of this name left these, for --archive: %s",
			strings.Join(history.OtherArchives, ", "))
	}
	for _, warning := range history.Warnings {
		note(screen.Wary, "%s.", warning)
	}
	if len(rows) == 0 {
		return
	}
	if query.Current && (!query.Until.IsZero() || len(periods) > 1) {
		note(screen.Wary, "What was renamed in WAL that was not read may have its later name here.")
	}
	printRestoreCommands(s, history.Archive, query.Current, subject)
}

// printRestoreCommands puts the smallest restore first. Only a whole cluster can be restored from an earlier archive.
func printRestoreCommands(s screen.Screen, archive string, current bool, subject metav1.Object) {
	s.Line(screen.Faint.Of("To restore to just before one:"))
	offer := func(what, flags string) {
		s.Line(screen.Faint.Of(fmt.Sprintf("  %-15s howdah restore %s -n %s %s", what, subject.GetName(), subject.GetNamespace(), flags)))
	}
	switch _, tenant := subject.(*v1alpha1.PGDatabase); {
	case tenant:
		offer("A table", "--table TABLE --before ID")
		offer("The database", "--before ID")
	case current:
		offer("A table", "--database NAME --table TABLE --before ID")
		offer("A database", "--database NAME --before ID")
		offer("All databases", "--before ID")
	default:
		offer("All databases", "--archive "+archive+" --before ID")
	}
}

func describeEvent(event agentapi.Event) (lines []screen.Text) {
	for _, change := range event.Changes[:min(len(event.Changes), maxChangesShown)] {
		lines = append(lines, describeChange(change, event.Partial))
	}
	if more := len(event.Changes) - len(lines); event.MoreChanges > 0 {
		lines = append(lines, screen.Faint.Of(fmt.Sprintf("and %d more, of which -o yaml lists %d", more+event.MoreChanges, more)))
	} else if more > 0 {
		lines = append(lines, screen.Faint.Of(fmt.Sprintf("and %d more, which -o yaml lists", more)))
	}
	return lines
}

func describeChange(change agentapi.Change, partial bool) screen.Text {
	table := cmp.Or(sqlName(change.Table), "(name not known)")
	if change.Table != "" {
		table = cmp.Or(sqlName(change.Schema), "(schema not known)") + "." + table
	}
	switch change.Action {
	case agentapi.ActionDropDatabase:
		return screen.Bad.Of("DROP DATABASE")
	case agentapi.ActionDropSchema:
		return screen.Bad.Of("DROP SCHEMA " + sqlName(change.Schema))
	case agentapi.ActionDropTable:
		return screen.Bad.Of("DROP TABLE " + table)
	case agentapi.ActionDropColumn:
		return screen.Bad.Of("DROP COLUMN " + sqlName(change.Column) + " of " + table)
	case agentapi.ActionTruncate:
		return screen.Bad.Of("TRUNCATE " + table)
	case agentapi.ActionRemoveFiles:
		return screen.Wary.Of("Dropped, truncated or rewrote " + screen.Count(int(change.Count), "relation") + " (names not known)")
	}
	rows := screen.Count(int(change.Count), "row")
	if partial {
		rows = "at least " + rows
	}
	return screen.Plain.Of(fmt.Sprintf("%s %s: %s", strings.ToUpper(string(change.Action)), table, rows))
}

var escapeBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// databaseArgument writes a name as it is typed after --database, which takes no SQL.
func databaseArgument(name string) string { return activity.ShellWord(escapeBreaks.Replace(name)) }

var plainName = regexp.MustCompile(`^([a-z_][a-z0-9_$]*)?$`)

// sqlName quotes a name that SQL would read as another, or that could pass for more than a name in a table's cell.
func sqlName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return `"` + escapeBreaks.Replace(strings.ReplaceAll(name, `"`, `""`)) + `"`
}
