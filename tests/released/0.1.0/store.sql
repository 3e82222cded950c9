BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
CREATE TABLE atlas_entities (
	guid TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	type TEXT NOT NULL, 
	name TEXT NOT NULL, 
	deleted BOOLEAN NOT NULL, 
	pulled BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	owner TEXT, 
	tags JSON, 
	links JSON, 
	former_names JSON, 
	scores JSON, workings JSON, 
	PRIMARY KEY (guid)
);
INSERT INTO "atlas_entities" VALUES('hive_table:crm.customers@prod','dataset','hive_table','crm.customers@prod',0,0,0,0,'crm',NULL,NULL,NULL,'{}',NULL);
CREATE TABLE atlas_state (
	id INTEGER NOT NULL, 
	pulled_at DATETIME, 
	full_pull_at DATETIME, 
	watermark DATETIME, 
	publishing_since DATETIME, 
	selection TEXT, 
	hidden INTEGER NOT NULL, 
	set_up BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "atlas_state" VALUES(1,NULL,NULL,NULL,NULL,NULL,0,0);
CREATE TABLE atlas_unreadable (
	guid TEXT NOT NULL, 
	name TEXT NOT NULL, 
	problem TEXT NOT NULL, 
	dataset TEXT, 
	time DATETIME NOT NULL, 
	PRIMARY KEY (guid)
);
CREATE TABLE audit (
	id INTEGER NOT NULL, 
	time DATETIME NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	reason TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,'2026-01-05 06:00:00.000000','qss','policy.apply','policy.yaml','defaults.clear_after: unset -> 0s; defaults.notify: added',NULL);
INSERT INTO "audit" VALUES(2,'2026-01-05 06:00:00.000000','qss','policy.apply','policy.yaml','domains.risk: added; domains.risk.hold_below: unset -> 70.0; domains.risk.owners: added; domains.risk.weights: added',NULL);
INSERT INTO "audit" VALUES(3,'2026-01-05 06:00:03.000000','qss','ack','postgres://db/fx.rates','ack 1 for fx; incident 3','none given');
INSERT INTO "audit" VALUES(4,'2026-01-05 06:00:03.000000','qss','reject','postgres://db/fx.rates','reject 2 for fx; incident 3; checks: check 0','inverted');
INSERT INTO "audit" VALUES(5,'2026-01-05 06:00:03.000000','qss','override','db.main.orders','override 3 for db; incident 2; until 2026-01-12 06:00 UTC; checks: filled','known');
INSERT INTO "audit" VALUES(6,'2026-01-05 06:00:03.000000','qss','override','crm.customers@prod','override 4 for crm; incident 1; checks: c1','a slip');
INSERT INTO "audit" VALUES(7,'2026-01-05 06:00:03.000000','qss','revoke','crm.customers@prod','override 4 for crm; incident 1; checks: c1','none given');
INSERT INTO "audit" VALUES(8,'2026-01-05 06:00:03.000000','qss','retire','crm.customers@prod','suite old','replaced');
INSERT INTO "audit" VALUES(9,'2026-01-05 06:00:04.000000','qss','release','postgres://db/fx.rates','release 5 for aml; incident 3; until 2026-01-05 10:00 UTC; checks: check 0','uses no yen');
INSERT INTO "audit" VALUES(10,'2026-01-05 06:00:04.000000','qss','token.create','gone','steward risk',NULL);
INSERT INTO "audit" VALUES(11,'2026-01-05 06:00:04.000000','qss','token.revoke','gone','',NULL);
INSERT INTO "audit" VALUES(12,'2026-01-05 08:00:00.000000','qss','token.create','of this sample store alone','admin',NULL);
CREATE TABLE builds (
	dataset TEXT NOT NULL, 
	run TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	finished_at DATETIME NOT NULL, 
	kind TEXT NOT NULL, 
	renamed_from TEXT, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (dataset, run)
);
INSERT INTO "builds" VALUES('postgres://db/risk.exposure','755257ae9562ac6e','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000','copy',NULL,10);
CREATE TABLE contracts (
	id TEXT NOT NULL, 
	contract TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "contracts" VALUES('exposure','{"id":"exposure","version":null,"retired":false,"draft":false,"domain":"risk","owners":[],"subjects":[{"names":["risk.exposure"],"terms":[]}]}',6);
CREATE TABLE datasets (
	name TEXT NOT NULL, 
	source TEXT NOT NULL, 
	domain TEXT, 
	owners JSON, 
	aliases JSON, 
	tags JSON, 
	dropped_at DATETIME, 
	replaced_at DATETIME, written_at DATETIME, renamed_to TEXT, local_names JSON, revision BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (name, source)
);
INSERT INTO "datasets" VALUES('aml.screening','plain',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,3);
INSERT INTO "datasets" VALUES('crm.customers','plain',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,3);
INSERT INTO "datasets" VALUES('risk.exposure','plain',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,3);
INSERT INTO "datasets" VALUES('db.main.orders','dbt:shop',NULL,NULL,NULL,NULL,NULL,NULL,'2026-01-04 20:00:00.000000',NULL,NULL,4);
INSERT INTO "datasets" VALUES('crm.customers@prod','atlas',NULL,'["crm"]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,7);
INSERT INTO "datasets" VALUES('postgres://db/fx.rates','openlineage',NULL,NULL,NULL,NULL,NULL,NULL,'1970-01-01 00:00:00.000000',NULL,NULL,9);
INSERT INTO "datasets" VALUES('postgres://db/risk.exposure','openlineage',NULL,NULL,NULL,NULL,NULL,NULL,'2026-01-05 06:00:01.000000',NULL,NULL,9);
CREATE TABLE dbt_projects (
	source TEXT NOT NULL, 
	project TEXT NOT NULL, 
	PRIMARY KEY (source)
);
INSERT INTO "dbt_projects" VALUES('dbt:shop','{"source":"dbt:shop","generated_at":"2026-01-04T20:00:00Z","invocation":"at -10","tables":{"model.shop.orders":"db.main.orders"},"tests":{"test.shop.filled":[["filled",[],"skipped",null,"validity","critical",1.0,false,null,null,null,null,null,null],["db.main.orders"],true,true]},"views":[],"incremental":{},"checksums":{},"queries":{},"tested_at":"2026-01-04T20:00:00Z"}');
CREATE TABLE decisions (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	domain TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	covers JSON NOT NULL, 
	incident BIGINT, 
	expires_at DATETIME, 
	revoked_at DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES(1,'ack','qss','none given','fx','postgres://db/fx.rates','2026-01-05 06:00:03.000000','[]',3,NULL,NULL);
INSERT INTO "decisions" VALUES(2,'reject','qss','inverted','fx','postgres://db/fx.rates','2026-01-05 06:00:03.000000','[["postgres://db/fx.rates","default","check 0",["rate"],null,true,"a67a5efee51f75cae9a091b17d96249b"]]',3,NULL,NULL);
INSERT INTO "decisions" VALUES(3,'override','qss','known','db','db.main.orders','2026-01-05 06:00:03.000000','[["db.main.orders","dbt:shop","filled",[],null,false,"e1478f1ee506734ca2819b2d2367a43c"]]',2,'2026-01-12 06:00:03.000000',NULL);
INSERT INTO "decisions" VALUES(4,'override','qss','a slip','crm','crm.customers@prod','2026-01-05 06:00:03.000000','[["crm.customers@prod","old","c1",[],null,false,"e5fe8639fc5363b9125e47d78bc9e23e"]]',1,NULL,'2026-01-05 06:00:03.000000');
INSERT INTO "decisions" VALUES(5,'release','qss','uses no yen','aml','postgres://db/fx.rates','2026-01-05 06:00:04.000000','[["postgres://db/fx.rates","default","check 0",["rate"],null,true,"a67a5efee51f75cae9a091b17d96249b"]]',3,'2026-01-05 10:00:04.000000',NULL);
CREATE TABLE destinations (
	name TEXT NOT NULL, 
	written BIGINT NOT NULL, 
	delivered BIGINT NOT NULL, 
	failures INTEGER NOT NULL, 
	paused_until DATETIME, 
	leased_until DATETIME, 
	error TEXT, 
	holder TEXT, 
	PRIMARY KEY (name)
);
INSERT INTO "destinations" VALUES('(defaults)/webhook',15,0,2,'2026-01-05 08:00:16.749411','2026-01-05 08:02:00.000000','the environment variable UNSET is not set',NULL);
CREATE TABLE former_feeds (
	serial INTEGER NOT NULL, 
	upstream TEXT NOT NULL, 
	downstream TEXT NOT NULL, 
	columns TEXT, 
	until DATETIME NOT NULL, 
	PRIMARY KEY (serial)
);
CREATE TABLE holds (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	consumer TEXT, 
	question JSON NOT NULL, 
	reasons JSON NOT NULL, 
	enforced BOOLEAN NOT NULL, 
	placed_at DATETIME NOT NULL, 
	released_at DATETIME, datasets JSON DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "holds" VALUES(1,'f93eaebddd85dd0b2e2f1c9d497bb19a','aml','{"inputs_of":"aml.screening"}','[{"code":"exposed","message":"postgres://db/risk.exposure was built while gating check check 0 (rate) failed on postgres://db/fx.rates, and is blocked until it is rebuilt in full. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":[],"column_path":[],"incident":3,"release":"qss close --reason=WHY -- postgres://db/fx.rates"}]',1,'2026-01-05 06:00:03.000000','2026-01-05 08:00:00.000000','["aml.screening"]');
INSERT INTO "holds" VALUES(2,'0b126054c03e8eb0d44fec53b634ebc3','risk','{"inputs_of":"postgres://db/risk.exposure"}','[{"code":"blocked","message":"postgres://db/fx.rates is blocked: gating check check 0 (rate) failed on it. Owner: the fx domain.","dataset":"postgres://db/fx.rates","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":["postgres://db/fx.rates"],"column_path":["rate"],"incident":3,"release":"qss override postgres://db/fx.rates ''--check=check 0 (rate)'' --reason=WHY"}]',1,'2026-01-05 06:00:03.000000','2026-01-05 06:00:04.000000','["postgres://db/risk.exposure"]');
INSERT INTO "holds" VALUES(3,'d2d6b69bf1cad23fabbd3b0a4cd07ebf',NULL,'{"dataset":["postgres://db/risk.exposure"]}','[{"code":"exposed","message":"postgres://db/risk.exposure was built while gating check check 0 (rate) failed on postgres://db/fx.rates, and is blocked until it is rebuilt in full. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":[],"column_path":[],"incident":3,"release":"qss close --reason=WHY -- postgres://db/fx.rates"}]',1,'2026-01-05 08:00:00.000000',NULL,'["postgres://db/risk.exposure"]');
CREATE TABLE incident_events (
	serial INTEGER NOT NULL, 
	incident BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	kind TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	actor TEXT, 
	PRIMARY KEY (serial)
);
INSERT INTO "incident_events" VALUES(1,1,'2026-01-05 06:00:03.000000','opened','own score 50.00; failing: c1',NULL);
INSERT INTO "incident_events" VALUES(2,2,'2026-01-05 06:00:03.000000','opened','own score 0.00; failing: filled',NULL);
INSERT INTO "incident_events" VALUES(3,3,'2026-01-05 06:00:03.000000','opened','own score 0.00; failing: check 0 (rate)',NULL);
INSERT INTO "incident_events" VALUES(4,3,'2026-01-05 06:00:03.000000','acknowledged','none given (ack 1 for fx)','qss');
INSERT INTO "incident_events" VALUES(5,3,'2026-01-05 06:00:03.000000','rejected','inverted (reject 2 for fx; checks: check 0)','qss');
INSERT INTO "incident_events" VALUES(6,2,'2026-01-05 06:00:03.000000','overridden','known (override 3 for db; until 2026-01-12 06:00 UTC; checks: filled)','qss');
INSERT INTO "incident_events" VALUES(7,2,'2026-01-05 06:00:03.000000','cleared','its failures are overridden',NULL);
INSERT INTO "incident_events" VALUES(8,1,'2026-01-05 06:00:03.000000','overridden','a slip (override 4 for crm; checks: c1)','qss');
INSERT INTO "incident_events" VALUES(9,1,'2026-01-05 06:00:03.000000','cleared','its failures are overridden',NULL);
INSERT INTO "incident_events" VALUES(10,1,'2026-01-05 06:00:03.000000','revoked','none given (override 4 for crm; checks: c1)','qss');
INSERT INTO "incident_events" VALUES(11,3,'2026-01-05 06:00:04.000000','recovering','its checks pass; datasets to rebuild: 1',NULL);
INSERT INTO "incident_events" VALUES(12,3,'2026-01-05 06:00:04.000000','released','uses no yen (release 5 for aml; until 2026-01-05 10:00 UTC; checks: check 0)','qss');
CREATE TABLE incidents (
	id INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	domain TEXT NOT NULL, 
	opened_at DATETIME NOT NULL, 
	failed_at DATETIME NOT NULL, 
	moved_at DATETIME NOT NULL, 
	clearing_since DATETIME, 
	cleared_at DATETIME, 
	paged_at DATETIME, 
	checks JSON NOT NULL, 
	told JSON NOT NULL, 
	worst_score FLOAT NOT NULL, 
	pages BOOLEAN NOT NULL, 
	echo_of BIGINT, 
	acknowledged_by TEXT, recovering BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "incidents" VALUES(1,'crm.customers@prod','crm','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000','{}','{}',50.0,1,NULL,NULL,0);
INSERT INTO "incidents" VALUES(2,'db.main.orders','db','2026-01-05 06:00:03.000000','2026-01-04 20:00:00.000000','2026-01-04 20:00:00.000000','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000','{}','{}',0.0,1,NULL,NULL,0);
INSERT INTO "incidents" VALUES(3,'postgres://db/fx.rates','fx','2026-01-05 06:00:03.000000','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000','2026-01-05 06:00:04.000000',NULL,'2026-01-05 06:00:04.000000','{}','{"aml":{"aml.screening":2},"risk":{"postgres://db/risk.exposure":2}}',0.0,1,NULL,'qss',1);
CREATE TABLE jobs (
	source TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	inputs JSON NOT NULL, 
	outputs JSON NOT NULL, 
	changed_at DATETIME, columns TEXT, 
	PRIMARY KEY (source, "key")
);
INSERT INTO "jobs" VALUES('plain','aml.screening','["crm.customers","risk.exposure"]','["aml.screening"]',NULL,NULL);
INSERT INTO "jobs" VALUES('openlineage','etl/risk.exposure -> postgres://db/risk.exposure','["postgres://db/fx.rates"]','["postgres://db/risk.exposure"]','2026-01-05 06:00:01.000000','{"postgres://db/fx.rates":[true,"rate,","amount,"]}');
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	destination TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	payload JSON NOT NULL, 
	version INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	written_at DATETIME NOT NULL, 
	due_at DATETIME NOT NULL, 
	dead BOOLEAN NOT NULL, 
	error TEXT
);
INSERT INTO "outbox" VALUES(1,'(defaults)/webhook','incident.opened','crm','{"id":"678c3116-3a3d-43a1-89dc-9dc4e165332d","event":"incident.opened","time":"2026-01-05T06:00:03Z","domain":"crm","title":"[QSS] crm.customers@prod is failing","text":"crm.customers@prod is failing.\n- failed: c1\nIts own score is 50.00.\nIt reaches 1 dataset: aml 1.\n\nOn it? qss ack 1\n\nhttp://127.0.0.1:8000/ui/incidents/1","link":"http://127.0.0.1:8000/ui/incidents/1","incident":{"id":1,"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"state":"open","own_score":50.0,"worst_score":50.0,"blocking":false,"failing_checks":["c1"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:03Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":1},"changes":[{"change":"opened","id":1,"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"state":"open","own_score":50.0,"worst_score":50.0,"blocking":false,"failing_checks":["c1"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:03Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":1}],"fallen":[],"fallen_count":0}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(2,'(defaults)/webhook','incident.opened','db','{"id":"8a9f9a25-d62a-4c75-8d37-f6bc8ae048cd","event":"incident.opened","time":"2026-01-05T06:00:03Z","domain":"db","title":"[QSS] db.main.orders is failing","text":"db.main.orders is failing.\n- failed: filled\nIts own score is 0.00.\n\nOn it? qss ack 2\n\nhttp://127.0.0.1:8000/ui/incidents/2","link":"http://127.0.0.1:8000/ui/incidents/2","incident":{"id":2,"dataset":"db.main.orders","domain":"db","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":false,"failing_checks":["filled"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-04T20:00:00Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":0},"changes":[{"change":"opened","id":2,"dataset":"db.main.orders","domain":"db","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":false,"failing_checks":["filled"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-04T20:00:00Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":0}],"fallen":[],"fallen_count":0}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(3,'(defaults)/webhook','incident.affected','aml','{"id":"cfe1e4c4-b9b5-460a-bbf8-eacd7ed4556e","event":"incident.affected","time":"2026-01-05T06:00:03Z","domain":"aml","title":"[QSS] 1 dataset of aml fell because of postgres://db/fx.rates","text":"1 dataset fell below a threshold:\n- aml.screening: critical, trust 36.00\n\nCause: postgres://db/fx.rates, in fx.\n- failed: check 0 (rate)\nA gating check fails, so everything built from it is held.\nAsk: the fx domain\n\nTo go on anyway: qss release 3 --consumer aml --for 4h --reason WHY\n\nhttp://127.0.0.1:8000/ui/incidents/3","link":"http://127.0.0.1:8000/ui/incidents/3","incident":{"id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2},"changes":[],"fallen":[{"cause":"postgres://db/fx.rates","dataset":"aml.screening","domain":"aml","cqs":null,"upstream_score":36.0,"trust_score":36.0,"status":"critical","stale":false,"validated_at":null}],"fallen_count":1}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(4,'(defaults)/webhook','incident.opened','fx','{"id":"08778c93-d003-4692-ba6b-7129a7c0e936","event":"incident.opened","time":"2026-01-05T06:00:03Z","domain":"fx","title":"[QSS] postgres://db/fx.rates is failing","text":"postgres://db/fx.rates is failing.\n- failed: check 0 (rate)\nA gating check fails, so everything built from it is held.\nIt reaches 2 datasets: aml 1, risk 1.\n\nOn it? qss ack 3\n\nhttp://127.0.0.1:8000/ui/incidents/3","link":"http://127.0.0.1:8000/ui/incidents/3","incident":{"id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2},"changes":[{"change":"opened","id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2}],"fallen":[],"fallen_count":0}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(5,'(defaults)/webhook','incident.affected','risk','{"id":"e62c2fd6-b599-4470-b8f0-c88674496c10","event":"incident.affected","time":"2026-01-05T06:00:03Z","domain":"risk","title":"[QSS] 1 dataset of risk fell because of postgres://db/fx.rates","text":"1 dataset fell below a threshold:\n- postgres://db/risk.exposure: critical, trust 20.00\n\nCause: postgres://db/fx.rates, in fx.\n- failed: check 0 (rate)\nA gating check fails, so everything built from it is held.\nAsk: the fx domain\n\nTo go on anyway: qss release 3 --consumer risk --for 4h --reason WHY\n\nhttp://127.0.0.1:8000/ui/incidents/3","link":"http://127.0.0.1:8000/ui/incidents/3","incident":{"id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"open","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2},"changes":[],"fallen":[{"cause":"postgres://db/fx.rates","dataset":"postgres://db/risk.exposure","domain":"risk","cqs":100.0,"upstream_score":20.0,"trust_score":20.0,"status":"critical","stale":false,"validated_at":"2026-01-05T06:00:02Z"}],"fallen_count":1}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(6,'(defaults)/webhook','hold.placed','risk','{"id":"a02ba519-cf50-4792-b045-013053d5a49d","event":"hold.placed","time":"2026-01-05T06:00:03Z","domain":"risk","datasets":["postgres://db/risk.exposure"],"holds":[{"id":2,"consumer":"risk","datasets":["postgres://db/risk.exposure"],"question":{"inputs_of":"postgres://db/risk.exposure"},"reasons":[{"code":"blocked","message":"postgres://db/fx.rates is blocked: gating check check 0 (rate) failed on it. Owner: the fx domain.","dataset":"postgres://db/fx.rates","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":["postgres://db/fx.rates"],"column_path":["rate"],"incident":3,"release":"qss override postgres://db/fx.rates ''--check=check 0 (rate)'' --reason=WHY"}],"enforced":true,"placed_at":"2026-01-05T06:00:03Z","released_at":null}]}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(7,'(defaults)/webhook','hold.placed','aml','{"id":"6fbbb10b-b03e-4aee-b581-a51cec22f74a","event":"hold.placed","time":"2026-01-05T06:00:03Z","domain":"aml","datasets":["aml.screening"],"holds":[{"id":1,"consumer":"aml","datasets":["aml.screening"],"question":{"inputs_of":"aml.screening"},"reasons":[{"code":"low_trust","message":"crm.customers@prod has trust 50.00, below 60: check c1 failed on it. Owner: crm.","dataset":"crm.customers@prod","cause":"crm.customers@prod","domain":"crm","owners":["crm"],"checks":["c1"],"path":["crm.customers@prod"],"column_path":["*"],"incident":1,"release":"qss override crm.customers@prod --check=c1 --reason=WHY"},{"code":"blocked","message":"postgres://db/risk.exposure is blocked: gating check check 0 (rate) failed on postgres://db/fx.rates, 1 hop upstream. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":["postgres://db/fx.rates","postgres://db/risk.exposure"],"column_path":["rate","amount"],"incident":3,"release":"qss override postgres://db/fx.rates ''--check=check 0 (rate)'' --reason=WHY"}],"enforced":true,"placed_at":"2026-01-05T06:00:03Z","released_at":null}]}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(8,'(defaults)/webhook','incident.rejected','fx','{"id":"6bb4d54e-39ac-4bcf-b7ea-2e478d41e728","event":"incident.rejected","time":"2026-01-05T06:00:03Z","domain":"fx","title":"[QSS] postgres://db/fx.rates was rejected: send a new batch","text":"postgres://db/fx.rates was rejected: send a new batch.\n- failed: check 0 (rate)\nA gating check fails, so everything built from it is held.\nIt reaches 2 datasets: aml 1, risk 1.\n\nqss: inverted\n\nhttp://127.0.0.1:8000/ui/incidents/3","link":"http://127.0.0.1:8000/ui/incidents/3","incident":{"id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"acknowledged","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2},"changes":[{"change":"rejected","id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"acknowledged","own_score":0.0,"worst_score":0.0,"blocking":true,"failing_checks":["check 0 (rate)"],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2}],"fallen":[],"fallen_count":0}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(9,'(defaults)/webhook','incident.cleared','db','{"id":"c7da038d-f16f-401e-add2-0ea9df37e072","event":"incident.cleared","time":"2026-01-05T06:00:03Z","domain":"db","title":"[QSS] db.main.orders has cleared","text":"db.main.orders has cleared.\n\nWhy: its failures are overridden.\n\nhttp://127.0.0.1:8000/ui/incidents/2","link":"http://127.0.0.1:8000/ui/incidents/2","incident":{"id":2,"dataset":"db.main.orders","domain":"db","owners":[],"state":"cleared","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-04T20:00:00Z","cleared_at":"2026-01-05T06:00:03Z","acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":0},"changes":[{"change":"cleared","id":2,"dataset":"db.main.orders","domain":"db","owners":[],"state":"cleared","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-04T20:00:00Z","cleared_at":"2026-01-05T06:00:03Z","acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":0}],"fallen":[],"fallen_count":0}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(10,'(defaults)/webhook','incident.cleared','crm','{"id":"09632de9-261e-4175-8a99-5e3e35f179ad","event":"incident.cleared","time":"2026-01-05T06:00:03Z","domain":"crm","title":"[QSS] crm.customers@prod has cleared","text":"crm.customers@prod has cleared.\n\nWhy: its failures are overridden.\n\nhttp://127.0.0.1:8000/ui/incidents/1","link":"http://127.0.0.1:8000/ui/incidents/1","incident":{"id":1,"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"state":"cleared","own_score":100.0,"worst_score":50.0,"blocking":false,"failing_checks":[],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:03Z","cleared_at":"2026-01-05T06:00:03Z","acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":1},"changes":[{"change":"cleared","id":1,"dataset":"crm.customers@prod","domain":"crm","owners":["crm"],"state":"cleared","own_score":100.0,"worst_score":50.0,"blocking":false,"failing_checks":[],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:03Z","cleared_at":"2026-01-05T06:00:03Z","acknowledged_by":null,"echo_of":null,"echoes":[],"blocking_echoes":[],"reach":1}],"fallen":[],"fallen_count":0}',0,0,'2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',0,NULL);
INSERT INTO "outbox" VALUES(11,'(defaults)/webhook','incident.recovering','fx','{"id":"61d9fee0-abba-45c2-91b6-3e384a789fa3","event":"incident.recovering","time":"2026-01-05T06:00:04Z","domain":"fx","title":"[QSS] postgres://db/fx.rates is fixed, and what was built from it must be rebuilt","text":"postgres://db/fx.rates is fixed, and what was built from it must be rebuilt.\nWhat to rebuild, in order: qss recovery 3\n\nhttp://127.0.0.1:8000/ui/incidents/3","link":"http://127.0.0.1:8000/ui/incidents/3","incident":{"id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"recovering","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2},"changes":[{"change":"recovering","id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"recovering","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2}],"fallen":[],"fallen_count":0}',0,0,'2026-01-05 06:00:04.000000','2026-01-05 06:00:04.000000',0,NULL);
INSERT INTO "outbox" VALUES(12,'(defaults)/webhook','incident.recovering','risk','{"id":"15732dce-17fa-4e91-b791-4823b7de65e2","event":"incident.recovering","time":"2026-01-05T06:00:04Z","domain":"risk","title":"[QSS] postgres://db/fx.rates is fixed, and what was built from it must be rebuilt","text":"postgres://db/fx.rates is fixed, and what was built from it must be rebuilt.\nWhat to rebuild, in order: qss recovery 3\n\nhttp://127.0.0.1:8000/ui/incidents/3","link":"http://127.0.0.1:8000/ui/incidents/3","incident":{"id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"recovering","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2},"changes":[{"change":"recovering","id":3,"dataset":"postgres://db/fx.rates","domain":"fx","owners":[],"state":"recovering","own_score":100.0,"worst_score":0.0,"blocking":false,"failing_checks":[],"opened_at":"2026-01-05T06:00:03Z","failed_at":"2026-01-05T06:00:01Z","cleared_at":null,"acknowledged_by":"qss","echo_of":null,"echoes":[],"blocking_echoes":[],"reach":2}],"fallen":[],"fallen_count":0}',0,0,'2026-01-05 06:00:04.000000','2026-01-05 06:00:04.000000',0,NULL);
INSERT INTO "outbox" VALUES(13,'(defaults)/webhook','hold.released','risk','{"id":"0d26ff27-1f93-4ec4-a0aa-0f20ddb33230","event":"hold.released","time":"2026-01-05T06:00:04Z","domain":"risk","datasets":["postgres://db/risk.exposure"],"holds":[{"id":2,"consumer":"risk","datasets":["postgres://db/risk.exposure"],"question":{"inputs_of":"postgres://db/risk.exposure"},"reasons":[{"code":"blocked","message":"postgres://db/fx.rates is blocked: gating check check 0 (rate) failed on it. Owner: the fx domain.","dataset":"postgres://db/fx.rates","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":["postgres://db/fx.rates"],"column_path":["rate"],"incident":3,"release":"qss override postgres://db/fx.rates ''--check=check 0 (rate)'' --reason=WHY"}],"enforced":true,"placed_at":"2026-01-05T06:00:03Z","released_at":"2026-01-05T06:00:04Z"}]}',0,0,'2026-01-05 06:00:04.000000','2026-01-05 06:00:04.000000',0,NULL);
INSERT INTO "outbox" VALUES(14,'(defaults)/webhook','hold.placed','risk','{"id":"add5f1d9-7e89-4a7f-a062-0026f649962f","event":"hold.placed","time":"2026-01-05T08:00:00Z","domain":"risk","datasets":[],"holds":[{"id":3,"consumer":null,"datasets":["postgres://db/risk.exposure"],"question":{"dataset":["postgres://db/risk.exposure"]},"reasons":[{"code":"exposed","message":"postgres://db/risk.exposure was built while gating check check 0 (rate) failed on postgres://db/fx.rates, and is blocked until it is rebuilt in full. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":[],"column_path":[],"incident":3,"release":"qss close --reason=WHY -- postgres://db/fx.rates"}],"enforced":true,"placed_at":"2026-01-05T08:00:00Z","released_at":null}]}',0,0,'2026-01-05 08:00:00.000000','2026-01-05 08:00:00.000000',0,NULL);
INSERT INTO "outbox" VALUES(15,'(defaults)/webhook','hold.released','aml','{"id":"604548c6-68ed-40a9-89b6-a918b141fed6","event":"hold.released","time":"2026-01-05T08:00:00Z","domain":"aml","datasets":["aml.screening"],"holds":[{"id":1,"consumer":"aml","datasets":["aml.screening"],"question":{"inputs_of":"aml.screening"},"reasons":[{"code":"exposed","message":"postgres://db/risk.exposure was built while gating check check 0 (rate) failed on postgres://db/fx.rates, and is blocked until it is rebuilt in full. Owner: the fx domain.","dataset":"postgres://db/risk.exposure","cause":"postgres://db/fx.rates","domain":"fx","owners":[],"checks":["check 0"],"path":[],"column_path":[],"incident":3,"release":"qss close --reason=WHY -- postgres://db/fx.rates"}],"enforced":true,"placed_at":"2026-01-05T06:00:03Z","released_at":"2026-01-05T08:00:00Z"}]}',0,0,'2026-01-05 08:00:00.000000','2026-01-05 08:00:00.000000',0,NULL);
CREATE TABLE policies (
	version INTEGER NOT NULL, 
	applied_at DATETIME NOT NULL, 
	changes JSON NOT NULL, 
	policy JSON NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "policies" VALUES(1,'2026-01-05 06:00:00.000000','["defaults.clear_after: unset -> 0s","defaults.notify: added"]','{"defaults":{"clear_after":"0s","notify":[{"webhook":"${UNSET}"}]},"domains":{}}');
INSERT INTO "policies" VALUES(2,'2026-01-05 06:00:00.000000','["domains.risk: added","domains.risk.hold_below: unset -> 70.0","domains.risk.owners: added","domains.risk.weights: added"]','{"defaults":{"clear_after":"0s","notify":[{"webhook":"${UNSET}"}]},"domains":{"risk":{"hold_below":70.0,"weights":{"accuracy":2.0},"owners":["risk@example.com"]}}}');
CREATE TABLE result_names (
	name TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "result_names" VALUES('db.main.orders',5);
INSERT INTO "result_names" VALUES('fx.rates',17);
INSERT INTO "result_names" VALUES('risk.exposure',11);
INSERT INTO "result_names" VALUES('crm.customers',12);
CREATE TABLE results (
	serial INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	suite TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	received_at DATETIME NOT NULL, 
	partition TEXT, 
	run TEXT, 
	batch TEXT, 
	stage TEXT, 
	run_by TEXT, 
	partial BOOLEAN NOT NULL, 
	empty_batch BOOLEAN NOT NULL, 
	needed BOOLEAN NOT NULL, 
	checks JSON NOT NULL, for_atlas BOOLEAN DEFAULT 1 NOT NULL, spotless BOOLEAN DEFAULT 0 NOT NULL, reconciles BOOLEAN DEFAULT 0 NOT NULL, unsettled BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "results" VALUES(1,'e1478f1ee506734ca2819b2d2367a43c','db.main.orders','dbt:shop','2026-01-04 20:00:00.000000','2026-01-05 06:00:00.000000',NULL,NULL,NULL,NULL,NULL,1,0,1,'[["filled",[],"failed",null,"validity","critical",1.0,false,null,null,null,null,null,null]]',1,0,0,1);
INSERT INTO "results" VALUES(2,'a67a5efee51f75cae9a091b17d96249b','fx.rates','default','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000',NULL,NULL,NULL,NULL,NULL,0,0,0,'[["check 0",["rate"],"failed",null,"validity","critical",1.0,true,null,null,null,null,null,null]]',1,0,0,1);
INSERT INTO "results" VALUES(3,'665327149f0b50cdebeceed7c457a54c','risk.exposure','default','2026-01-05 06:00:02.000000','2026-01-05 06:00:02.000000','monday',NULL,NULL,'post_stage',NULL,0,0,1,'[["reconciles",[],"passed",null,"validity","critical",1.0,false,9,0,null,null,2,null]]',1,1,1,0);
INSERT INTO "results" VALUES(4,'e5fe8639fc5363b9125e47d78bc9e23e','crm.customers','old','2026-01-05 06:00:03.000000','2026-01-05 06:00:03.000000',NULL,NULL,NULL,NULL,NULL,0,0,1,'[["c0",[],"passed",null,"validity","critical",1.0,false,null,null,null,null,null,null],["c1",[],"failed",null,"validity","critical",1.0,false,null,null,null,null,null,null]]',1,0,0,1);
INSERT INTO "results" VALUES(5,'e13c3bf2633903189e4ce87b9cbd3564','fx.rates','default','2026-01-05 06:00:04.000000','2026-01-05 06:00:04.000000',NULL,NULL,NULL,NULL,NULL,0,0,1,'[["check 0",["rate"],"passed",null,"validity","critical",1.0,true,null,null,null,null,null,null]]',1,1,0,0);
CREATE TABLE retirements (
	serial INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	suite TEXT, 
	partition TEXT, 
	PRIMARY KEY (serial)
);
INSERT INTO "retirements" VALUES(1,'crm.customers@prod','2026-01-05 06:00:03.000000','old',NULL);
INSERT INTO "retirements" VALUES(2,'crm.customers','2026-01-05 06:00:03.000000','old',NULL);
CREATE TABLE runs (
	job TEXT NOT NULL, 
	id TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	replaces_at DATETIME, 
	flows TEXT, 
	run JSON NOT NULL, columns TEXT, 
	PRIMARY KEY (job, id)
);
INSERT INTO "runs" VALUES('etl/risk.exposure','run at -10','2026-01-05 06:00:01.000000','2026-01-05 06:00:01.000000','{"postgres://db/risk.exposure": ["postgres://db/fx.rates"]}','{"job":"etl/risk.exposure","id":"run at -10","time":"2026-01-05T06:00:01Z","started_at":"2026-01-05T06:00:01Z","completed_at":"2026-01-05T06:00:01Z","inputs":["postgres://db/fx.rates"],"outputs":["postgres://db/risk.exposure"],"columns":[["postgres://db/fx.rates","rate","postgres://db/risk.exposure","amount"]],"covered":["postgres://db/risk.exposure"]}','{"postgres://db/risk.exposure": "{\"postgres://db/fx.rates\":[true,\"rate,\",\"amount,\"]}"}');
CREATE TABLE score_history (
	serial INTEGER NOT NULL, 
	dataset TEXT NOT NULL, 
	domain TEXT NOT NULL, 
	cqs FLOAT, 
	upstream_score FLOAT, 
	trust_score FLOAT, 
	status TEXT NOT NULL, 
	stale BOOLEAN NOT NULL, 
	changed_at DATETIME NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "score_history" VALUES(1,'aml.screening','aml',NULL,36.0,36.0,'critical',0,'2026-01-05 06:00:03.000000');
INSERT INTO "score_history" VALUES(2,'crm.customers@prod','crm',50.0,NULL,50.0,'critical',0,'2026-01-05 06:00:03.000000');
INSERT INTO "score_history" VALUES(3,'db.main.orders','db',0.0,NULL,0.0,'critical',0,'2026-01-05 06:00:03.000000');
INSERT INTO "score_history" VALUES(4,'postgres://db/fx.rates','fx',0.0,NULL,0.0,'critical',0,'2026-01-05 06:00:03.000000');
INSERT INTO "score_history" VALUES(5,'postgres://db/risk.exposure','risk',100.0,20.0,20.0,'critical',0,'2026-01-05 06:00:03.000000');
INSERT INTO "score_history" VALUES(6,'db.main.orders','db',0.0,NULL,100.0,'healthy',0,'2026-01-05 06:00:03.000000');
INSERT INTO "score_history" VALUES(7,'crm.customers@prod','crm',50.0,NULL,100.0,'healthy',0,'2026-01-05 06:00:03.000000');
INSERT INTO "score_history" VALUES(8,'aml.screening','aml',NULL,100.0,100.0,'critical',0,'2026-01-05 06:00:04.000000');
INSERT INTO "score_history" VALUES(9,'crm.customers@prod','crm',NULL,NULL,NULL,'unverified',0,'2026-01-05 06:00:04.000000');
INSERT INTO "score_history" VALUES(10,'postgres://db/fx.rates','fx',100.0,NULL,100.0,'healthy',0,'2026-01-05 06:00:04.000000');
INSERT INTO "score_history" VALUES(11,'postgres://db/risk.exposure','risk',100.0,100.0,100.0,'critical',0,'2026-01-05 06:00:04.000000');
CREATE TABLE scores (
	dataset TEXT NOT NULL, 
	domain TEXT NOT NULL, 
	cqs FLOAT, 
	upstream_score FLOAT, 
	trust_score FLOAT, 
	status TEXT NOT NULL, 
	stale BOOLEAN NOT NULL, 
	changed_at DATETIME NOT NULL, 
	PRIMARY KEY (dataset)
);
INSERT INTO "scores" VALUES('aml.screening','aml',NULL,100.0,100.0,'critical',0,'2026-01-05 06:00:04.000000');
INSERT INTO "scores" VALUES('crm.customers@prod','crm',NULL,NULL,NULL,'unverified',0,'2026-01-05 06:00:04.000000');
INSERT INTO "scores" VALUES('db.main.orders','db',0.0,NULL,100.0,'healthy',0,'2026-01-05 06:00:03.000000');
INSERT INTO "scores" VALUES('postgres://db/fx.rates','fx',100.0,NULL,100.0,'healthy',0,'2026-01-05 06:00:04.000000');
INSERT INTO "scores" VALUES('postgres://db/risk.exposure','risk',100.0,100.0,100.0,'critical',0,'2026-01-05 06:00:04.000000');
CREATE TABLE scoring (
	id INTEGER NOT NULL, 
	holder TEXT, 
	leased_until DATETIME, 
	finished_at DATETIME, 
	quiet_until DATETIME, 
	pruned_at DATETIME, 
	seconds FLOAT, 
	statuses JSON, 
	writes_seen BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO "scoring" VALUES(1,NULL,'2026-01-05 08:00:30.000000','2026-01-05 08:00:00.000000','2026-01-05 08:00:00.000000',NULL,1.77351409997754672076e-02,'{"critical":2,"unverified":1,"healthy":2}',35);
CREATE TABLE scoring_jobs (
	id TEXT NOT NULL, 
	pull BOOLEAN NOT NULL, 
	requested_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	report JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE sightings (
	name TEXT NOT NULL, 
	facts JSON NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "sightings" VALUES('postgres://db/fx.rates','{}');
INSERT INTO "sightings" VALUES('postgres://db/risk.exposure','{"written":[1767592801.0,[]]}');
CREATE TABLE state (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	structure_revision BIGINT NOT NULL, structure_key TEXT DEFAULT '' NOT NULL, writes BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "state" VALUES(1,17,16,'097385585c1844a6b3c80c6fd899841b',39);
CREATE TABLE tokens (
	hash TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	domains JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	PRIMARY KEY (hash)
);
INSERT INTO "tokens" VALUES('fbce5f6840d2ffb26b2ee0be02e6663364203b3aa2c8369cf16e31d9cc3ba190','gone','steward','["risk"]','2026-01-05 06:00:04.000000','2026-01-05 06:00:04.000000');
INSERT INTO "tokens" VALUES('fbe6721a77a10c557504654a80c49faf32af7119b1857ca733767d52d55c8a9f','of this sample store alone','admin','[]','2026-01-05 08:00:00.000000',NULL);
CREATE TABLE unread_messages (
	place TEXT NOT NULL, 
	dataset TEXT, 
	time DATETIME NOT NULL, 
	problem TEXT NOT NULL, 
	PRIMARY KEY (place)
);
CREATE TABLE validations (
	id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	requested_by TEXT NOT NULL, 
	requested_at DATETIME NOT NULL, 
	deadline DATETIME, 
	outcome JSON, 
	PRIMARY KEY (id)
);
CREATE INDEX results_by_run ON results (dataset, run);
CREATE INDEX results_needed ON results (dataset, needed);
CREATE UNIQUE INDEX results_by_id ON results (id, dataset);
CREATE INDEX result_names_by_revision ON result_names (revision);
CREATE INDEX retirements_by_dataset ON retirements (dataset);
CREATE INDEX score_history_by_dataset ON score_history (dataset, changed_at);
CREATE INDEX holds_by_key ON holds ("key", released_at);
CREATE INDEX results_for_atlas ON results (for_atlas);
CREATE INDEX atlas_entities_by_name ON atlas_entities (name);
CREATE INDEX outbox_by_key ON outbox (destination, "key", id);
CREATE INDEX outbox_in_order ON outbox (destination, dead, id);
CREATE INDEX incidents_by_root ON incidents (echo_of);
CREATE INDEX incident_events_by_incident ON incident_events (incident);
CREATE INDEX decisions_by_kind ON decisions (kind, expires_at);
CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE INDEX datasets_by_revision ON datasets (revision);
CREATE INDEX datasets_by_drop ON datasets (dropped_at);
CREATE INDEX datasets_by_replacement ON datasets (replaced_at);
CREATE INDEX runs_by_time ON runs (job, time);
CREATE INDEX runs_by_replacement ON runs (job, replaces_at);
CREATE INDEX incidents_open ON incidents (cleared_at, dataset);
CREATE INDEX scoring_jobs_open ON scoring_jobs (finished_at);
CREATE VIEW atlas_quality AS
        SELECT dataset, domain, cqs, trust_score, status, changed_at AS time FROM score_history
        WHERE dataset IN (SELECT dataset FROM scores);
CREATE INDEX validations_waiting ON validations (deadline);
CREATE INDEX results_unsettled ON results (unsettled, dataset);
CREATE INDEX builds_by_revision ON builds (revision);
CREATE INDEX former_feeds_by_time ON former_feeds (until);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',15);
COMMIT;
