package naming

// FinalizerImport holds a PGCluster until its import has dropped its replication slots at the source.
const FinalizerImport = "howdah.dev/drop-import-slots"

// ImportPrefix begins the name of each import's slots, publications and subscriptions.
const ImportPrefix = "howdah_import_"

// ImportSlotPrefix begins those of the PGCluster with that UID, so that two imports from one source keep apart.
func ImportSlotPrefix(uid string) string { return ImportPrefix + Hash(uid)[:10] + "_" }
