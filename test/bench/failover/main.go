//go:build lab

// Command failover measures the longest gap between acknowledged commits during each fault, for Howdah, plain PostgreSQL,
// Patroni, and any peer that already runs.
package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/howdah-operator/howdah/test/framework/harness"
)

const (
	howdahName     = "howdah"
	howdahFast     = "howdah-1s"
	howdahPooled   = "howdah-pooler"
	plainName      = "plain"
	patroniDefault = "patroni"
	patroniTuned   = "patroni-sync"
	peerName       = "peer"
	apiOutage      = "api-outage"
)

// benchmark is the flags, and the results so far.
type benchmark struct {
	systems, faults []string
	runs            int
	saturation      time.Duration
	cpuLimit        resource.QuantityValue
	peer            peerFlags

	contenders []*contender
	// endured has a row for each stress.
	endured []string
}

func main() {
	ownSystems := []string{howdahName, howdahFast, howdahPooled, plainName, patroniDefault, patroniTuned}
	var allFaults []string
	for _, f := range faults {
		allFaults = append(allFaults, f.name)
	}
	allFaults = append(allFaults, apiOutage)
	var b benchmark
	systemList := flag.String("systems", strings.Join(ownSystems, ","), "the systems to measure; "+peerName+" needs the -peer flags")
	faultList := flag.String("faults", strings.Join(allFaults, ","), "the faults to inject; "+apiOutage+" runs once, for "+howdahName)
	flag.IntVar(&b.runs, "runs", 10, "how often to inject each fault")
	flag.DurationVar(&b.saturation, "saturation", 0, "also saturate the CPU and disk of each Howdah for this long, such as 10m")
	flag.Var(&b.cpuLimit, "cpu-limit", "a CPU limit for Howdah's members, such as 250m")
	b.peer.register()
	flag.Parse()

	harness.Main(func(lab *harness.Lab) {
		b.systems = choose(lab, "-systems", *systemList, append(ownSystems, peerName))
		b.faults = choose(lab, "-faults", *faultList, allFaults)
		b.validate(lab)
		defer b.print() // so that a run that fails or is interrupted still shows what it has
		for _, name := range b.systems {
			b.takeTurn(lab, name)
		}
	})
}

func (b *benchmark) validate(lab *harness.Lab) {
	lab.Must(harness.Expect(b.runs > 0 && len(b.systems) > 0, "-runs and -systems must each ask for one or more"))
	lab.Must(harness.Expect(b.saturation == 0 || strings.HasPrefix(b.systems[0], howdahName), "-saturation needs a Howdah among -systems"))
	if slices.Contains(b.systems, peerName) {
		lab.Must(harness.Expect(b.peer.uri != "" && b.peer.namespace != "" && b.peer.primary != "",
			"the system %s needs -peer-uri, -peer-namespace and -peer-primary", peerName))
		lab.Must(harness.Expect(b.peer.switchover != "" || !slices.Contains(b.faults, switchover),
			"the fault %s needs -peer-switchover", switchover))
	}
}

// takeTurn starts a system, measures it and removes it, so that no two compete for the cores.
func (b *benchmark) takeTurn(lab *harness.Lab, name string) {
	c := &contender{system: b.start(lab, name), name: name, results: map[string][]result{}}
	b.contenders = append(b.contenders, c)
	for _, f := range faults {
		// Nothing would notice any other fault of plain PostgreSQL.
		if slices.Contains(b.faults, f.name) && (name != plainName || f.name == switchover) {
			for run := range b.runs {
				c.measure(f, run)
			}
		}
	}
	if h, ok := c.system.(howdah); ok {
		if name == howdahName && slices.Contains(b.faults, apiOutage) {
			b.endured = append(b.endured, h.measureStress(name+", API server down for 2 minutes", func() { h.stopAPIServer(2 * time.Minute) }))
		}
		if b.saturation > 0 {
			title := fmt.Sprintf("%s, CPU and disk saturated for %v", name, b.saturation)
			b.endured = append(b.endured, h.measureStress(title, func() { h.Saturate(b.saturation) }))
		}
	}
	if name != peerName {
		c.space().Remove()
		c.space().AwaitNoPods()
	}
}

func (b *benchmark) start(lab *harness.Lab, name string) system {
	options := []harness.Option{harness.OnePerNode}
	if !b.cpuLimit.IsZero() {
		options = append(options, harness.CPULimit(b.cpuLimit.Quantity))
	}
	switch name {
	case plainName:
		return startPlain(lab)
	case patroniDefault, patroniTuned:
		return startPatroni(lab, name == patroniTuned)
	case peerName:
		return findPeer(lab, b.peer)
	case howdahFast:
		options = append(options, harness.DetectionTimeout(1))
	case howdahPooled:
		options = append(options, harness.Pooled)
	}
	return howdah{lab.Create(options...)}
}

func (b *benchmark) print() {
	printGaps(b.contenders)
	for _, c := range b.contenders {
		if _, ok := c.system.(howdah); ok {
			printProfile(c)
		}
	}
	if len(b.endured) > 0 {
		fmt.Print("\n| Stress | Longest gap | Failed commits | Elections | Commits lost |\n|---|---|---|---|---|\n")
		fmt.Println(strings.Join(b.endured, "\n"))
	}
}

// choose returns the names in a flag's list, in the order of known.
func choose(lab *harness.Lab, flagName, list string, known []string) []string {
	names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	for _, name := range names {
		lab.Must(harness.Expect(slices.Contains(known, name), "%s: %q is not one of %s", flagName, name, strings.Join(known, ", ")))
	}
	return slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !slices.Contains(names, name) })
}
