//go:build lab

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

func gaps(results []result) (gaps []time.Duration, lost int) {
	for _, r := range results {
		gaps, lost = append(gaps, r.gap), lost+r.lost
	}
	return gaps, lost
}

// median is that of the named system's gaps, if it was measured.
func median(contenders []*contender, name, fault string) (seconds float64, ok bool) {
	for _, c := range contenders {
		if measured, _ := gaps(c.results[fault]); c.name == name && len(measured) > 0 {
			return harness.Median(measured).Seconds(), true
		}
	}
	return 0, false
}

func printGaps(contenders []*contender) {
	fmt.Print("\n| Fault | System | Runs | Median gap | Worst gap | Median time failing | Median ÷ plain's switchover " +
		"| Median ÷ Patroni's default | Pooler's median − direct | Commits lost |\n|---|---|---|---|---|---|---|---|---|---|\n")
	for _, f := range faults {
		for _, c := range contenders {
			own, lost := gaps(c.results[f.name])
			if len(own) == 0 {
				continue
			}
			var failing []time.Duration
			for _, r := range c.results[f.name] {
				failing = append(failing, r.failing)
			}
			middle, extra := harness.Median(own).Seconds(), "–"
			ratio := func(name, fault string) string {
				if theirs, ok := median(contenders, name, fault); ok {
					return fmt.Sprintf("%.2f", middle/theirs)
				}
				return "–"
			}
			if direct, ok := median(contenders, howdahName, f.name); ok && c.name == howdahPooled {
				extra = fmt.Sprintf("%+.2f s", middle-direct)
			}
			fmt.Printf("| %s | %s | %d | %.2f s | %.2f s | %.2f s | %s | %s | %s | %d |\n",
				f.title, c.name, len(own), middle, slices.Max(own).Seconds(), harness.Median(failing).Seconds(),
				ratio(plainName, switchover), ratio(patroniDefault, f.name), extra, lost)
		}
	}
}

func printProfile(c *contender) {
	fmt.Printf("\n| %s, median time from the fault's command | Election open | Claim | Label moved | First commit |\n"+
		"|---|---|---|---|---|\n", c.name)
	for _, f := range faults {
		var steps [4][]time.Duration
		for _, r := range c.results[f.name] {
			for i, d := range r.profile {
				steps[i] = append(steps[i], d)
			}
		}
		if len(steps[0]) == 0 {
			continue
		}
		fmt.Printf("| %s |", f.title)
		for _, step := range steps {
			fmt.Printf(" %.2f s |", harness.Median(step).Seconds())
		}
		fmt.Println()
	}
}
