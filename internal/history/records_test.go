package history

import "testing"

func TestDecodeRecord(t *testing.T) {
	for name, test := range map[string]struct {
		data                 string
		rounds               int
		isDamaged, isRefused bool
	}{
		"none":             {``, 0, false, false},
		"sound":            {`{"schemaVersion":1,"name":"#1","rounds":[{}],"unknown":1}`, 1, false, false},
		"cut off":          {`{"schemaVersion":1,"name":"#1","rou`, 0, true, false},
		"another change's": {`{"schemaVersion":1,"name":"#2","rounds":[{}]}`, 0, true, false},
		"a later release":  {`{"schemaVersion":2,"name":"#1"}`, 0, false, true},
	} {
		record, err := decodeRecord("#1", []byte(test.data))
		if (record == nil) != test.isRefused || (err != nil) != (test.isDamaged || test.isRefused) ||
			record != nil && (len(record.Rounds) != test.rounds || record.WasDamaged != test.isDamaged || record.Name != "#1") {
			t.Errorf("%s: got %+v, %v", name, record, err)
		}
	}
}
