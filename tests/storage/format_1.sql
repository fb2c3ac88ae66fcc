-- A database as ocimon 0.1 wrote it. Every later release must open it.
BEGIN TRANSACTION;
CREATE TABLE ocimon_answers (
	position INTEGER NOT NULL,
	id TEXT NOT NULL,
	tenancy TEXT NOT NULL,
	author TEXT NOT NULL,
	conversation TEXT NOT NULL,
	created DATETIME NOT NULL,
	title TEXT NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (position),
	UNIQUE (id)
);
INSERT INTO "ocimon_answers" VALUES(1,'e2e839abe591d0d5218bf315444f5b84','tenancy','oncall@example.com','feb31568f0615babf498c11d12950dd7','2026-06-17 05:32:20.000000','CPUが80%を超えているのは？','{"question":"CPUが80%を超えているのは？","answer":"1 of 2 instances is over 80% CPU.","results":[{"tool":"get_metrics","arguments":{"metric_type":"cpu","filter":"gt","threshold":80},"summary":"1 of 2 instances is over 80% CPU.","read_as":"CPU > 80%, latest","as_of":"2026-06-17T05:32:00Z","query":"CpuUtilization[1m].mean()","total":1,"rows":[{"id":"ocid1.instance.web","name":"web-01","label":"web-01","value":93.4}],"no_data":[{"id":"ocid1.instance.db","name":"db-02","label":"db-02","reason":"plugin off"}],"gaps":[{"region":"ap-osaka-1","compartment":"","cause":"It timed out.","remedy":""}],"notes":["Osaka was not read."],"columns":[{"key":"label","title":"Instance","kind":"text","unit":"","decimals":1},{"key":"value","title":"CPU","kind":"number","unit":"%","decimals":1}],"charts":[{"title":"CPU, mean per minute","unit":"%","start":"2026-06-17T05:30:00Z","end":"2026-06-17T05:32:00Z","times":["2026-06-17T05:31:00Z","2026-06-17T05:32:00Z"],"series":[{"label":"web-01","id":"ocid1.instance.web","values":[null,93.4],"peaks":[null,99.0]}],"band":{"label":"fleet","low":[1.0,2.0],"middle":[20.0,21.0],"high":[60.0,93.4]},"levels":[{"value":80.0,"label":"80%"}],"marks":[{"label":"deploy","start":"2026-06-17T05:32:00Z","end":null}]}],"snippets":[{"title":"Command","language":"bash","text":"oci monitoring alarm list"}]}],"answered_by":"model","language":"en","commentary":"It is busy.","notice":"","choices":[{"label":"Memory","question":"and memory?"}],"exchanges":[{"sent":"an earlier question","received":"","input_tokens":9,"output_tokens":2,"seconds":1.0}]}');
CREATE TABLE ocimon_mutes (
	tenancy TEXT NOT NULL,
	instance_id TEXT NOT NULL,
	kind TEXT NOT NULL,
	label TEXT NOT NULL,
	severity DOUBLE NOT NULL,
	reason TEXT NOT NULL,
	author TEXT NOT NULL,
	until DATETIME NOT NULL,
	PRIMARY KEY (tenancy, instance_id, kind)
);
INSERT INTO "ocimon_mutes" VALUES('tenancy','ocid1.instance.web','saturated','web-01',50.0,'load test','oncall@example.com','2026-06-18 05:32:20.000000');
CREATE TABLE ocimon_shares (
	id TEXT NOT NULL,
	tenancy TEXT NOT NULL,
	author TEXT NOT NULL,
	created DATETIME NOT NULL,
	title TEXT NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "ocimon_shares" VALUES('d46288dcc31da7b7add0fc3c2e5147e3','tenancy','oncall@example.com','2026-06-17 05:32:20.000000','CPUが80%を超えているのは？','{"question":"CPUが80%を超えているのは？","answer":"1 of 2 instances is over 80% CPU.","results":[{"tool":"get_metrics","arguments":{"metric_type":"cpu","filter":"gt","threshold":80},"summary":"1 of 2 instances is over 80% CPU.","read_as":"CPU > 80%, latest","as_of":"2026-06-17T05:32:00Z","query":"CpuUtilization[1m].mean()","total":1,"rows":[{"id":"ocid1.instance.web","name":"web-01","label":"web-01","value":93.4}],"no_data":[{"id":"ocid1.instance.db","name":"db-02","label":"db-02","reason":"plugin off"}],"gaps":[{"region":"ap-osaka-1","compartment":"","cause":"It timed out.","remedy":""}],"notes":["Osaka was not read."],"columns":[{"key":"label","title":"Instance","kind":"text","unit":"","decimals":1},{"key":"value","title":"CPU","kind":"number","unit":"%","decimals":1}],"charts":[{"title":"CPU, mean per minute","unit":"%","start":"2026-06-17T05:30:00Z","end":"2026-06-17T05:32:00Z","times":["2026-06-17T05:31:00Z","2026-06-17T05:32:00Z"],"series":[{"label":"web-01","id":"ocid1.instance.web","values":[null,93.4],"peaks":[null,99.0]}],"band":{"label":"fleet","low":[1.0,2.0],"middle":[20.0,21.0],"high":[60.0,93.4]},"levels":[{"value":80.0,"label":"80%"}],"marks":[{"label":"deploy","start":"2026-06-17T05:32:00Z","end":null}]}],"snippets":[{"title":"Command","language":"bash","text":"oci monitoring alarm list"}]}],"answered_by":"model","language":"en","commentary":"It is busy.","notice":"","choices":[],"exchanges":[]}');
INSERT INTO "ocimon_shares" VALUES('ec084772700454db95dfbc7740c068a4','tenancy','oncall@example.com','2026-06-17 05:32:20.000000','Overview','{"title":"Overview","page":"","params":{"from":"2026-06-17T04:32:00Z","to":"2026-06-17T05:32:00Z"}}');
CREATE TABLE ocimon_spending (
	id TEXT NOT NULL,
	day DATE NOT NULL,
	tokens INTEGER NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "ocimon_spending" VALUES('a9f965aaf4f0f65d516be69e752f7004','2026-06-17',11);
CREATE TABLE ocimon_version (
	format INTEGER NOT NULL,
	written DATETIME,
	PRIMARY KEY (format)
);
INSERT INTO "ocimon_version" VALUES(1,'2026-06-17 05:32:20.000000');
CREATE INDEX ocimon_answers_by_author ON ocimon_answers (tenancy, author, conversation, created);
COMMIT;
