package health

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/howdah-operator/howdah/pkg/api/v1alpha1"
)

var (
	start     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	available = Condition(v1alpha1.ConditionAvailable, true, "Serving", "")
)

func trueOnes(conditions []metav1.Condition) string {
	var words []string
	for _, c := range conditions {
		if c.Status == metav1.ConditionTrue && c.Type != v1alpha1.ConditionAvailable {
			words = append(words, c.Type+":"+c.Reason)
		}
	}
	return strings.Join(words, " ")
}

func TestWaitingTooLongDegrades(t *testing.T) {
	at := func(elapsed time.Duration, previous []metav1.Condition, p Problem) ([]metav1.Condition, time.Time) {
		report := NewReport(1, start.Add(elapsed))
		report.Add("A", p)
		return report.Conditions(previous, available), report.Wake()
	}
	slow := Waiting("Slow", "x")
	first, _ := at(0, nil, slow)
	if again, wake := at(time.Minute, first, slow); !slices.Equal(first, again) || !wake.Equal(start.Add(ProgressDeadline)) {
		t.Errorf("a minute later: %v, waking at %s", again, wake)
	}
	for p, degraded := range map[Problem]bool{slow: true, Waiting("Slow", "something else"): false, {Reason: "Slow", Message: "x", NoDeadline: true}: false} {
		if late, _ := at(ProgressDeadline, first, p); meta.IsStatusConditionTrue(late, "ADegraded") != degraded {
			t.Errorf("%+v at the deadline: %s", p, trueOnes(late))
		}
	}
}

func TestMessagesAreBounded(t *testing.T) {
	report := NewReport(1, start)
	for i := range 100 {
		report.Add("A", Failure("Long", "%d%s", i, strings.Repeat("é", 50000)))
	}
	for _, c := range report.Conditions(nil, available) {
		if len(c.Message) > 32768 || strings.ToValidUTF8(c.Message, "") != c.Message {
			t.Errorf("the server would refuse %s, of %d bytes", c.Type, len(c.Message))
		}
	}
}

func TestSplitReturnsEachProblem(t *testing.T) {
	message := UnlessAny("Own", []Problem{
		Failure("A", "No claim. Create it."), Failure("B", "b"),
		Failure("C", "c"), Failure("D", "d"), Failure("E", "e"), Failure("F", "f"),
	}).Message
	want := []string{"No claim. Create it", "b", "c", "d", "And 2 more"}
	if got := Split(message); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
