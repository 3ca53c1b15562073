package naming

// Annotations on a Secret that is an alias.
const (
	// AnnotationAliasOf names the role. A role's own Secret never has it.
	AnnotationAliasOf = "howdah.dev/alias-of"
	// AnnotationAliasTemplates holds the last valid template of each of the alias's keys, as JSON.
	AnnotationAliasTemplates = "howdah.dev/alias-templates"
)

// Substitutes maps the Services that poolers depend on to their substitutes. A Service has its substitute while its name is
// listed as an alias, since that name may lead to another cluster, which would take the poolers' writes.
func Substitutes(cluster string) map[string]string {
	pods := PodsService(cluster)
	return map[string]string{PrimaryService(cluster): pods + "-primary", StandbyService(cluster): pods + "-standby", pods: pods + "-all"}
}
