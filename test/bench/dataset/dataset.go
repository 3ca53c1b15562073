// Package dataset makes rows that compress as an application's do, to about a quarter. Those of pgbench are mostly spaces,
// and random bytes do not compress at all, so either would misjudge whatever copies, packs or unpacks a database.
package dataset

import "fmt"

// bytesPerRow is what a row takes in the table and its two indexes.
const bytesPerRow = 355

// Vacuum comes after loading, or autovacuum would read and rewrite the new rows during the measurement. It skips the
// tables that autovacuum has got to first, and so does not fall in behind its slow pace.
const Vacuum = "VACUUM (FREEZE, ANALYZE, SKIP_LOCKED)"

// Table is the name of the nth table, counted from 0.
func Table(n int) string { return fmt.Sprint("orders_", n) }

// Rows is how many rows each table gets.
func Rows(bytes int64, tables int) int64 { return max(bytes/bytesPerRow/int64(tables), 1) }

// Statements returns one script for each table. Together they add about that many bytes, with the indexes. They can run
// in any order or at once, and always make the same rows.
func Statements(bytes int64, tables int) []string {
	scripts := make([]string, tables)
	for n := range scripts {
		scripts[n] = fmt.Sprintf(script, Table(n), Rows(bytes, tables), n)
	}
	return scripts
}

// The rows mix counters, times, a few frequent values, random identifiers, and text from a small vocabulary.
const script = `CREATE TABLE %[1]s AS
	SELECT n AS id, abs(h %% 1000000) AS customer, timestamptz '2024-01-01 00:00Z' + n * interval '1.37 s' AS placed,
		(ARRAY['paid', 'shipped', 'delivered', 'delivered', 'returned'])[1 + abs(h %% 5)] AS status,
		(abs(h %% 99991) / 100.0)::numeric(10, 2) AS total, m::uuid AS token,
		'user' || abs(h %% 1000000) || '@example.com' AS email,
		'{"channel": "web", "currency": "EUR", "items": ' || 1 + abs(h %% 7) || ', "session": "' || to_hex(h) || '"}' AS details,
		substr(words, 1 + abs(h %% 211)::int, 35) || substr(words, 1 + abs(h %% 199)::int, 35) ||
			substr(words, 1 + abs(h %% 193)::int, 35) AS note
	FROM (SELECT n, hashint8extended(n, %[3]d) AS h, md5(n || '.%[3]d') AS m
			FROM (SELECT generate_series(1, %[2]d::int8) AS n) AS numbers OFFSET 0) AS seeds,
		(VALUES ('please leave the parcel with a neighbour if nobody is at home, and ring twice since the bell is quiet. ' ||
			'The invoice should go to our office in town. This is a gift, so wrap it and remove the price. ' ||
			'Call before delivery; the gate is locked after six on weekdays')) AS vocabulary (words);
	ALTER TABLE %[1]s ADD PRIMARY KEY (id);
	CREATE INDEX ON %[1]s (customer)`

// Checksum is a query whose one value depends on every row of the nth table, but not on their order.
func Checksum(n int) string {
	return fmt.Sprintf("SELECT count(*) || ' ' || sum(hashtextextended(t::text, 0)) FROM %s t", Table(n))
}
