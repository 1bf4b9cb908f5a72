package postgres_test

import (
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// The types of the columns of a row.
const text, number, truth, interval = pgtype.TextOID, pgtype.Int8OID, pgtype.BoolOID, pgtype.IntervalOID

// answers is a server that lets anybody in, and is given each statement. One to which it sends nothing has no rows.
type answers func(backend *pgproto3.Backend, sql string, parameters [][]byte)

func (answer answers) serve(conn net.Conn, _ int) {
	backend := pgproto3.NewBackend(conn, conn)
	_, _ = backend.ReceiveStartupMessage()
	backend.Send(&pgproto3.AuthenticationOk{})
	backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	var sql string
	for backend.Flush() == nil {
		for ready := false; !ready; {
			message, err := backend.Receive()
			if err != nil {
				return
			}
			switch message := message.(type) {
			case *pgproto3.Parse:
				sql = message.Query
			case *pgproto3.Bind:
				if strings.Contains(sql, "server_version_num") {
					sendRow(backend, []uint32{number, truth}, "150004", "t")
				} else {
					answer(backend, sql, message.Parameters)
				}
			case *pgproto3.Sync, *pgproto3.Query:
				ready = true
			}
		}
		backend.Send(&pgproto3.CommandComplete{})
		backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	}
}

func sendRow(backend *pgproto3.Backend, types []uint32, values ...string) {
	var columns pgproto3.RowDescription
	var row pgproto3.DataRow
	for n, value := range values {
		columns.Fields = append(columns.Fields, pgproto3.FieldDescription{DataTypeOID: types[n]})
		row.Values = append(row.Values, []byte(value))
	}
	backend.Send(&columns)
	backend.Send(&row)
}
