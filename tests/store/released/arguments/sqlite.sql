BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE answers (
	sweep TEXT NOT NULL, 
	label TEXT NOT NULL, 
	device TEXT NOT NULL, 
	point_id TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	standing TEXT NOT NULL, 
	in_sweep BOOLEAN NOT NULL, 
	derived_by TEXT NOT NULL, 
	model TEXT NOT NULL, 
	model_axes JSON NOT NULL, 
	batch INTEGER NOT NULL, 
	framework TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	optimizer TEXT, 
	precision TEXT NOT NULL, 
	compile BOOLEAN NOT NULL, 
	infeed TEXT NOT NULL, 
	threads INTEGER, 
	chips INTEGER NOT NULL, 
	device_type TEXT NOT NULL, 
	status TEXT NOT NULL, 
	detail TEXT, 
	batch_requested INTEGER, 
	capped BOOLEAN NOT NULL, 
	params BIGINT, 
	flops BIGINT, 
	step_ms DOUBLE, 
	step_ms_low DOUBLE, 
	step_ms_high DOUBLE, 
	step_ms_mean DOUBLE, 
	samples INTEGER, 
	rounds INTEGER, 
	first_step_ms DOUBLE, 
	bytes_moved BIGINT, 
	peak_memory_bytes BIGINT, 
	memory_estimate_bytes BIGINT, 
	infeed_share DOUBLE, 
	step_energy_mj DOUBLE, 
	throttled TEXT, 
	datasheet_flops_per_s DOUBLE, 
	datasheet_bytes_per_s DOUBLE, 
	breakdown TEXT, 
	measurement_id TEXT, 
	measured_at DATETIME, 
	host TEXT, 
	origin TEXT NOT NULL, 
	framework_version TEXT, 
	driver_version TEXT, 
	PRIMARY KEY (sweep, label, device, point_id, environment)
);
INSERT INTO "answers" VALUES('grid','default','Test CPU','34983b96f2d57483','ce8622054fc518aa','settled',1,'c94e6d0f02b0f112','lenet','{}',64,'torch','train','rmsprop','fp32',0,'resident',2,1,'cpu','ok',NULL,64,0,431080,843648000,8.53648,NULL,NULL,8.53648,5,1,17.07296,46883392,53817100,53817100,NULL,NULL,NULL,NULL,NULL,NULL,'37abb8fa4d41f5c1','2026-01-01 00:00:02.434146','node','measured','2.0',NULL);
INSERT INTO "answers" VALUES('grid','default','Test CPU','97359deb18356cc0','ebcebfeef4775741','settled',1,'c94e6d0f02b0f112','m.py:g','{"dependencies": "few", "memory_format": "tiled"}',2,'torch','train','rmsprop','fp32',0,'resident',2,1,'cpu','ok',NULL,2,0,10,200,10.0,NULL,NULL,10.0,5,1,20.0,NULL,1048576,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'0be27908f383408c','2026-01-01 00:00:02.834546','node','measured','2.0',NULL);
INSERT INTO "answers" VALUES('grid','default','Test CPU','722d978e1d117cef','ebcebfeef4775741','settled',1,'c94e6d0f02b0f112','m.py:f','{"checkpointing": true, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}',2,'torch','train','rmsprop','fp32',0,'resident',2,1,'cpu','ok',NULL,2,0,10,200,10.0,NULL,NULL,10.0,5,1,20.0,NULL,1048576,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'e5655e5199bee3db','2026-01-01 00:00:03.234946','node','measured','2.0',NULL);
INSERT INTO "answers" VALUES('grid','default','Test CPU','ce2d4c82f42acd58','ebcebfeef4775741','settled',1,'c94e6d0f02b0f112','m.py:f','{"checkpointing": false, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}',2,'torch','train','rmsprop','fp32',0,'resident',2,1,'cpu','ok',NULL,2,0,10,200,10.0,NULL,NULL,10.0,5,1,20.0,NULL,1048576,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'5ec58d78a6b8299e','2026-01-01 00:00:03.635346','node','measured','2.0',NULL);
INSERT INTO "answers" VALUES('grid','default','Test CPU','72e69e6b1a9c4525','ebcebfeef4775741','settled',1,'c94e6d0f02b0f112','m.py:f','{"checkpointing": false, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}',2,'torch','train','rmsprop','fp32',0,'resident',2,1,'cpu','ok',NULL,2,0,10,200,10.0,NULL,NULL,10.0,5,1,20.0,NULL,1048576,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'c76bdd5b840bde95','2026-01-01 00:00:04.035746','node','measured','2.0',NULL);
INSERT INTO "answers" VALUES('grid','default','Test CPU','6284f2d0371bb218','ebcebfeef4775741','settled',1,'c94e6d0f02b0f112','m.py:f','{"checkpointing": true, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}',2,'torch','train','rmsprop','fp32',0,'resident',2,1,'cpu','ok',NULL,2,0,10,200,10.0,NULL,NULL,10.0,5,1,20.0,NULL,1048576,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'abfb5a1839e7b461','2026-01-01 00:00:04.436146','node','measured','2.0',NULL);
INSERT INTO "answers" VALUES('search','default','Test CPU','ce2d4c82f42acd58','ebcebfeef4775741','settled',1,'c94e6d0f02b0f112','m.py:f','{"checkpointing": false, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}',2,'torch','train','rmsprop','fp32',0,'resident',2,1,'cpu','ok',NULL,2,0,10,200,10.0,NULL,NULL,10.0,5,1,20.0,NULL,1048576,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'5ec58d78a6b8299e','2026-01-01 00:00:03.635346','node','measured','2.0',NULL);
INSERT INTO "answers" VALUES('search','default','Test CPU','72e69e6b1a9c4525','ebcebfeef4775741','settled',1,'c94e6d0f02b0f112','m.py:f','{"checkpointing": false, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}',2,'torch','train','rmsprop','fp32',0,'resident',2,1,'cpu','ok',NULL,2,0,10,200,10.0,NULL,NULL,10.0,5,1,20.0,NULL,1048576,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'c76bdd5b840bde95','2026-01-01 00:00:04.035746','node','measured','2.0',NULL);
CREATE TABLE environments (
	id TEXT NOT NULL, 
	device TEXT NOT NULL, 
	device_type TEXT NOT NULL, 
	cores INTEGER NOT NULL, 
	memory_bytes BIGINT NOT NULL, 
	framework TEXT NOT NULL, 
	versions JSON NOT NULL, 
	driver_version TEXT, 
	source TEXT, 
	surroundings TEXT, 
	method_version INTEGER NOT NULL, 
	PRIMARY KEY (id, device)
);
INSERT INTO "environments" VALUES('ce8622054fc518aa','Test CPU','cpu',2,17179869184,'torch','["2.0"]',NULL,NULL,NULL,1);
INSERT INTO "environments" VALUES('dad1c54398a190d2','Test CPU','cpu',2,17179869184,'jax','["0.9", "0.9"]',NULL,NULL,NULL,1);
INSERT INTO "environments" VALUES('ebcebfeef4775741','Test CPU','cpu',2,17179869184,'torch','["2.0"]',NULL,'61f05e4812492529',NULL,1);
CREATE TABLE imported (
	sweep TEXT NOT NULL, 
	label TEXT NOT NULL, 
	device TEXT NOT NULL, 
	point_id TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	latest BOOLEAN NOT NULL, 
	model_axes JSON NOT NULL, 
	model TEXT, 
	framework TEXT, 
	mode TEXT, 
	optimizer TEXT, 
	precision TEXT, 
	infeed TEXT, 
	device_type TEXT, 
	status TEXT, 
	detail TEXT, 
	peak_source TEXT, 
	throttled TEXT, 
	breakdown TEXT, 
	measurement_id TEXT, 
	host TEXT, 
	origin TEXT, 
	framework_version TEXT, 
	driver_version TEXT, 
	batch BIGINT, 
	threads BIGINT, 
	chips BIGINT, 
	batch_requested BIGINT, 
	params BIGINT, 
	flops BIGINT, 
	samples BIGINT, 
	rounds BIGINT, 
	bytes_moved BIGINT, 
	peak_memory_bytes BIGINT, 
	memory_estimate_bytes BIGINT, 
	step_ms DOUBLE, 
	step_ms_low DOUBLE, 
	step_ms_high DOUBLE, 
	step_ms_mean DOUBLE, 
	first_step_ms DOUBLE, 
	throughput DOUBLE, 
	examples_per_cost DOUBLE, 
	flops_per_s DOUBLE, 
	flops_utilization DOUBLE, 
	peak_flops_per_s DOUBLE, 
	bandwidth_utilization DOUBLE, 
	infeed_share DOUBLE, 
	step_energy_mj DOUBLE, 
	compile BOOLEAN, 
	capped BOOLEAN, 
	measured_at DATETIME, 
	PRIMARY KEY (sweep, label, device, point_id, environment)
);
INSERT INTO "imported" VALUES('theirs','default','Made-up GPU','0a83c33393ed2d99','',1,'{"weights": 7}','net','torch','train','rmsprop','fp32','resident',NULL,'ok',NULL,NULL,NULL,NULL,'6e59fa67f5ba8b5b',NULL,'imported',NULL,NULL,8,NULL,1,8,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2.9,NULL,NULL,NULL,NULL,2.75862068965517255483e+03,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,NULL);
CREATE TABLE model_axes (
	sweep TEXT NOT NULL, 
	name TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	types JSON NOT NULL, 
	PRIMARY KEY (sweep, name)
);
INSERT INTO "model_axes" VALUES('grid','checkpointing',0,'["bool"]');
INSERT INTO "model_axes" VALUES('grid','rtt_ms',1,'["float"]');
INSERT INTO "model_axes" VALUES('grid','weights',2,'["int"]');
INSERT INTO "model_axes" VALUES('grid','weights_arg',3,'["str"]');
INSERT INTO "model_axes" VALUES('grid','dependencies',4,'["str"]');
INSERT INTO "model_axes" VALUES('grid','memory_format',5,'["str"]');
INSERT INTO "model_axes" VALUES('search','checkpointing',0,'["bool"]');
INSERT INTO "model_axes" VALUES('search','rtt_ms',1,'["float"]');
INSERT INTO "model_axes" VALUES('search','weights',2,'["int"]');
INSERT INTO "model_axes" VALUES('search','weights_arg',3,'["str"]');
INSERT INTO "model_axes" VALUES('theirs','weights',2,'["int"]');
CREATE TABLE peaks (
	id TEXT NOT NULL, 
	threads INTEGER NOT NULL, 
	precision TEXT NOT NULL, 
	flops_per_s DOUBLE NOT NULL, 
	bytes_per_s DOUBLE, 
	device TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	label TEXT NOT NULL, 
	host TEXT NOT NULL, 
	measured_at DATETIME NOT NULL, 
	wall_s DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "peaks" VALUES('080e81eea84c8fcb',2,'fp32',100000000000.0,NULL,'Test CPU','ce8622054fc518aa','default','node','2026-01-01 00:00:01.000000',1.0);
INSERT INTO "peaks" VALUES('296ef0c4e4922225',2,'fp32',100000000000.0,NULL,'Test CPU','dad1c54398a190d2','default','node','2026-01-01 00:00:02.000000',1.0);
CREATE TABLE prices (
	sweep TEXT NOT NULL, 
	device TEXT NOT NULL, 
	per_hour DOUBLE NOT NULL, 
	PRIMARY KEY (sweep, device)
);
CREATE TABLE profiles (
	id TEXT NOT NULL, 
	workload JSON NOT NULL, 
	shares JSON NOT NULL, 
	device TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	label TEXT NOT NULL, 
	host TEXT NOT NULL, 
	measured_at DATETIME NOT NULL, 
	wall_s DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE rounds (
	"key" TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	workload JSON NOT NULL, 
	time_s DOUBLE NOT NULL, 
	samples_s JSON NOT NULL, 
	steps_per_sample INTEGER NOT NULL, 
	stopped_by TEXT NOT NULL, 
	first_step_s DOUBLE NOT NULL, 
	peak_memory_bytes BIGINT NOT NULL, 
	infeed_share DOUBLE, 
	counts JSON, 
	step_energy_mj DOUBLE, 
	throttled TEXT, 
	device TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	label TEXT NOT NULL, 
	host TEXT NOT NULL, 
	measured_at DATETIME NOT NULL, 
	wall_s DOUBLE NOT NULL, 
	PRIMARY KEY ("key", number)
);
INSERT INTO "rounds" VALUES('2a2660447bfa619c',0,'{"model": "lenet", "model_axes": {}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}',1.0,'[0.008536479999999999, 0.008536479999999999, 0.008536479999999999, 0.008536479999999999, 0.008536479999999999]',1,'precision',1.70729599999999981374e-02,53817100,NULL,'null',NULL,NULL,'Test CPU','ce8622054fc518aa','default','node','2026-01-01 00:00:02.434146',0.43414592);
INSERT INTO "rounds" VALUES('ef8bfd93c167b232',0,'{"model": "m.py:g", "model_axes": {"dependencies": "few", "memory_format": "tiled"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}',1.0,'[0.01, 0.01, 0.01, 0.01, 0.01]',1,'precision',0.02,1048576,NULL,'[10, 200, null, null]',NULL,NULL,'Test CPU','ebcebfeef4775741','default','node','2026-01-01 00:00:02.834546',4.00400000000000033661e-01);
INSERT INTO "rounds" VALUES('5e8e4d367843136a',0,'{"model": "m.py:f", "model_axes": {"checkpointing": true, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}',1.0,'[0.01, 0.01, 0.01, 0.01, 0.01]',1,'precision',0.02,1048576,NULL,'[10, 200, null, null]',NULL,NULL,'Test CPU','ebcebfeef4775741','default','node','2026-01-01 00:00:03.234946',4.00400000000000033661e-01);
INSERT INTO "rounds" VALUES('d8032b7157e58990',0,'{"model": "m.py:f", "model_axes": {"checkpointing": false, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}',1.0,'[0.01, 0.01, 0.01, 0.01, 0.01]',1,'precision',0.02,1048576,NULL,'[10, 200, null, null]',NULL,NULL,'Test CPU','ebcebfeef4775741','default','node','2026-01-01 00:00:03.635346',4.00400000000000033661e-01);
INSERT INTO "rounds" VALUES('7b9679d1d471ebde',0,'{"model": "m.py:f", "model_axes": {"checkpointing": false, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}',1.0,'[0.01, 0.01, 0.01, 0.01, 0.01]',1,'precision',0.02,1048576,NULL,'[10, 200, null, null]',NULL,NULL,'Test CPU','ebcebfeef4775741','default','node','2026-01-01 00:00:04.035746',4.00400000000000033661e-01);
INSERT INTO "rounds" VALUES('1d4bc1c4eb1c8505',0,'{"model": "m.py:f", "model_axes": {"checkpointing": true, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}',1.0,'[0.01, 0.01, 0.01, 0.01, 0.01]',1,'precision',0.02,1048576,NULL,'[10, 200, null, null]',NULL,NULL,'Test CPU','ebcebfeef4775741','default','node','2026-01-01 00:00:04.436146',4.00400000000000033661e-01);
CREATE TABLE setbacks (
	id TEXT NOT NULL, 
	workload JSON NOT NULL, 
	kind TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	memory_limit_bytes BIGINT NOT NULL, 
	max_step_s DOUBLE NOT NULL, 
	max_compile_s DOUBLE NOT NULL, 
	device TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	label TEXT NOT NULL, 
	host TEXT NOT NULL, 
	measured_at DATETIME NOT NULL, 
	wall_s DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE sweep_devices (
	sweep TEXT NOT NULL, 
	device TEXT NOT NULL, 
	points INTEGER NOT NULL, 
	PRIMARY KEY (sweep, device)
);
INSERT INTO "sweep_devices" VALUES('grid','Test CPU',6);
INSERT INTO "sweep_devices" VALUES('search','Test CPU',2);
CREATE TABLE sweep_files (
	sweep TEXT NOT NULL, 
	path TEXT NOT NULL, 
	content BLOB NOT NULL, 
	PRIMARY KEY (sweep, path)
);
INSERT INTO "sweep_files" VALUES('grid','m.py',X'64656620662862617463683D322C20776569676874733D332C20776569676874735F6172673D2261222C20636865636B706F696E74696E673D46616C73652C207274745F6D733D302E35293A202E2E2E0A64656620672862617463683D322C202A2A6F7074696F6E73293A202E2E2E0A');
INSERT INTO "sweep_files" VALUES('search','m.py',X'64656620662862617463683D322C20776569676874733D332C20776569676874735F6172673D2261222C20636865636B706F696E74696E673D46616C73652C207274745F6D733D302E35293A202E2E2E0A64656620672862617463683D322C202A2A6F7074696F6E73293A202E2E2E0A');
CREATE TABLE sweeps (
	name TEXT NOT NULL, 
	content BLOB NOT NULL, 
	points INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	time_limit_s DOUBLE, 
	memory_limit_bytes BIGINT, 
	address TEXT, 
	wait_s DOUBLE, 
	launched_at DATETIME NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "sweeps" VALUES('grid',X'677269643A0A20202D207B6D6F64656C3A205B6D2E70793A662C206C656E65745D2C20776569676874733A205B332C20345D2C20636865636B706F696E74696E673A205B66616C73652C20747275655D7D0A20202D207B6D6F64656C3A206D2E70793A672C206D656D6F72795F666F726D61743A2074696C65642C20646570656E64656E636965733A206665777D0A',6,'default',NULL,NULL,NULL,NULL,'2027-01-04 17:42:17.224044');
INSERT INTO "sweeps" VALUES('search',X'677269643A207B6D6F64656C3A206D2E70793A662C20776569676874733A205B332C20342C20355D7D0A7365617263683A207B6D6178696D697A653A20776569676874732C2077686572653A2077656967687473203C20352C20747269616C733A20337D',3,'default',NULL,NULL,NULL,NULL,'2027-01-04 17:42:17.287157');
CREATE TABLE trials (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	outcome JSON NOT NULL, 
	device TEXT NOT NULL, 
	environment TEXT NOT NULL, 
	label TEXT NOT NULL, 
	host TEXT NOT NULL, 
	measured_at DATETIME NOT NULL, 
	wall_s DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE INDEX answers_tally ON answers (sweep, label, standing, in_sweep, device, status);
CREATE VIEW all_results AS SELECT a.sweep AS "sweep", a.label AS "label", a.point_id AS "point_id", a.model AS "model", json_extract(a.model_axes, '$."checkpointing"') AS "checkpointing", json_extract(a.model_axes, '$."rtt_ms"') AS "rtt_ms", json_extract(a.model_axes, '$."weights"') AS "weights", json_extract(a.model_axes, '$."weights_arg"') AS "weights_arg", json_extract(a.model_axes, '$."dependencies"') AS "dependencies", json_extract(a.model_axes, '$."memory_format"') AS "memory_format", a.batch AS "batch", a.framework AS "framework", a.mode AS "mode", a.optimizer AS "optimizer", a.precision AS "precision", a.compile AS "compile", a.infeed AS "infeed", a.threads AS "threads", a.chips AS "chips", a.device AS "device", a.device_type AS "device_type", a.status AS "status", a.detail AS "detail", a.batch_requested AS "batch_requested", a.capped AS "capped", a.params AS "params", a.flops AS "flops", a.step_ms AS "step_ms", a.step_ms_low AS "step_ms_low", a.step_ms_high AS "step_ms_high", a.step_ms_mean AS "step_ms_mean", a.samples AS "samples", a.rounds AS "rounds", a.first_step_ms AS "first_step_ms", 1000.0 * a.batch / a.step_ms AS "throughput", 3600000.0 * a.batch / a.step_ms / (prices.per_hour * a.chips) AS "examples_per_cost", 1000.0 * a.flops / a.step_ms AS "flops_per_s", 1000.0 * a.flops / a.step_ms / (a.chips * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s)) AS "flops_utilization", CASE WHEN a.status = 'ok' THEN (a.chips * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s)) END AS "peak_flops_per_s", CASE WHEN a.status != 'ok' THEN NULL
        WHEN a.datasheet_flops_per_s IS NOT NULL THEN 'datasheet'
        WHEN peak.flops_per_s IS NOT NULL THEN 'measured' END AS "peak_source", a.bytes_moved AS "bytes_moved", 1000.0 * a.bytes_moved / a.step_ms / (a.chips * COALESCE(a.datasheet_bytes_per_s, bandwidth.bytes_per_s)) AS "bandwidth_utilization", a.peak_memory_bytes AS "peak_memory_bytes", a.memory_estimate_bytes AS "memory_estimate_bytes", a.infeed_share AS "infeed_share", a.step_energy_mj AS "step_energy_mj", a.throttled AS "throttled", a.breakdown AS "breakdown", a.measurement_id AS "measurement_id", a.measured_at AS "measured_at", a.host AS "host", a.origin AS "origin", a.environment AS "environment", a.framework_version AS "framework_version", a.driver_version AS "driver_version" 
FROM answers AS a
LEFT JOIN prices ON prices.sweep = a.sweep AND prices.device = a.device
LEFT JOIN (
    SELECT device, threads, precision, MAX(flops_per_s) AS flops_per_s
    FROM peaks GROUP BY device, threads, precision
) AS peak ON peak.device = a.device AND peak.threads = COALESCE(a.threads, 0)
    AND peak.precision = a.precision
LEFT JOIN (
    SELECT device, threads, MAX(bytes_per_s) AS bytes_per_s FROM peaks GROUP BY device, threads
) AS bandwidth ON bandwidth.device = a.device AND bandwidth.threads = COALESCE(a.threads, 0)
 UNION ALL SELECT a.sweep AS "sweep", a.label AS "label", a.point_id AS "point_id", a.model AS "model", json_extract(a.model_axes, '$."checkpointing"') AS "checkpointing", json_extract(a.model_axes, '$."rtt_ms"') AS "rtt_ms", json_extract(a.model_axes, '$."weights"') AS "weights", json_extract(a.model_axes, '$."weights_arg"') AS "weights_arg", json_extract(a.model_axes, '$."dependencies"') AS "dependencies", json_extract(a.model_axes, '$."memory_format"') AS "memory_format", a.batch AS "batch", a.framework AS "framework", a.mode AS "mode", a.optimizer AS "optimizer", a.precision AS "precision", a.compile AS "compile", a.infeed AS "infeed", a.threads AS "threads", a.chips AS "chips", a.device AS "device", a.device_type AS "device_type", a.status AS "status", a.detail AS "detail", a.batch_requested AS "batch_requested", a.capped AS "capped", a.params AS "params", a.flops AS "flops", a.step_ms AS "step_ms", a.step_ms_low AS "step_ms_low", a.step_ms_high AS "step_ms_high", a.step_ms_mean AS "step_ms_mean", a.samples AS "samples", a.rounds AS "rounds", a.first_step_ms AS "first_step_ms", a.throughput AS "throughput", a.examples_per_cost AS "examples_per_cost", a.flops_per_s AS "flops_per_s", a.flops_utilization AS "flops_utilization", a.peak_flops_per_s AS "peak_flops_per_s", a.peak_source AS "peak_source", a.bytes_moved AS "bytes_moved", a.bandwidth_utilization AS "bandwidth_utilization", a.peak_memory_bytes AS "peak_memory_bytes", a.memory_estimate_bytes AS "memory_estimate_bytes", a.infeed_share AS "infeed_share", a.step_energy_mj AS "step_energy_mj", a.throttled AS "throttled", a.breakdown AS "breakdown", a.measurement_id AS "measurement_id", a.measured_at AS "measured_at", a.host AS "host", a.origin AS "origin", NULLIF(a.environment, '') AS "environment", a.framework_version AS "framework_version", a.driver_version AS "driver_version" FROM imported AS a;
CREATE VIEW results AS SELECT a.sweep AS "sweep", a.label AS "label", a.point_id AS "point_id", a.model AS "model", json_extract(a.model_axes, '$."checkpointing"') AS "checkpointing", json_extract(a.model_axes, '$."rtt_ms"') AS "rtt_ms", json_extract(a.model_axes, '$."weights"') AS "weights", json_extract(a.model_axes, '$."weights_arg"') AS "weights_arg", json_extract(a.model_axes, '$."dependencies"') AS "dependencies", json_extract(a.model_axes, '$."memory_format"') AS "memory_format", a.batch AS "batch", a.framework AS "framework", a.mode AS "mode", a.optimizer AS "optimizer", a.precision AS "precision", a.compile AS "compile", a.infeed AS "infeed", a.threads AS "threads", a.chips AS "chips", a.device AS "device", a.device_type AS "device_type", a.status AS "status", a.detail AS "detail", a.batch_requested AS "batch_requested", a.capped AS "capped", a.params AS "params", a.flops AS "flops", a.step_ms AS "step_ms", a.step_ms_low AS "step_ms_low", a.step_ms_high AS "step_ms_high", a.step_ms_mean AS "step_ms_mean", a.samples AS "samples", a.rounds AS "rounds", a.first_step_ms AS "first_step_ms", 1000.0 * a.batch / a.step_ms AS "throughput", 3600000.0 * a.batch / a.step_ms / (prices.per_hour * a.chips) AS "examples_per_cost", 1000.0 * a.flops / a.step_ms AS "flops_per_s", 1000.0 * a.flops / a.step_ms / (a.chips * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s)) AS "flops_utilization", CASE WHEN a.status = 'ok' THEN (a.chips * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s)) END AS "peak_flops_per_s", CASE WHEN a.status != 'ok' THEN NULL
        WHEN a.datasheet_flops_per_s IS NOT NULL THEN 'datasheet'
        WHEN peak.flops_per_s IS NOT NULL THEN 'measured' END AS "peak_source", a.bytes_moved AS "bytes_moved", 1000.0 * a.bytes_moved / a.step_ms / (a.chips * COALESCE(a.datasheet_bytes_per_s, bandwidth.bytes_per_s)) AS "bandwidth_utilization", a.peak_memory_bytes AS "peak_memory_bytes", a.memory_estimate_bytes AS "memory_estimate_bytes", a.infeed_share AS "infeed_share", a.step_energy_mj AS "step_energy_mj", a.throttled AS "throttled", a.breakdown AS "breakdown", a.measurement_id AS "measurement_id", a.measured_at AS "measured_at", a.host AS "host", a.origin AS "origin", a.environment AS "environment", a.framework_version AS "framework_version", a.driver_version AS "driver_version" 
FROM answers AS a
LEFT JOIN prices ON prices.sweep = a.sweep AND prices.device = a.device
LEFT JOIN (
    SELECT device, threads, precision, MAX(flops_per_s) AS flops_per_s
    FROM peaks GROUP BY device, threads, precision
) AS peak ON peak.device = a.device AND peak.threads = COALESCE(a.threads, 0)
    AND peak.precision = a.precision
LEFT JOIN (
    SELECT device, threads, MAX(bytes_per_s) AS bytes_per_s FROM peaks GROUP BY device, threads
) AS bandwidth ON bandwidth.device = a.device AND bandwidth.threads = COALESCE(a.threads, 0)
 WHERE a.in_sweep AND a.standing != 'superseded' UNION ALL SELECT a.sweep AS "sweep", a.label AS "label", a.point_id AS "point_id", a.model AS "model", json_extract(a.model_axes, '$."checkpointing"') AS "checkpointing", json_extract(a.model_axes, '$."rtt_ms"') AS "rtt_ms", json_extract(a.model_axes, '$."weights"') AS "weights", json_extract(a.model_axes, '$."weights_arg"') AS "weights_arg", json_extract(a.model_axes, '$."dependencies"') AS "dependencies", json_extract(a.model_axes, '$."memory_format"') AS "memory_format", a.batch AS "batch", a.framework AS "framework", a.mode AS "mode", a.optimizer AS "optimizer", a.precision AS "precision", a.compile AS "compile", a.infeed AS "infeed", a.threads AS "threads", a.chips AS "chips", a.device AS "device", a.device_type AS "device_type", a.status AS "status", a.detail AS "detail", a.batch_requested AS "batch_requested", a.capped AS "capped", a.params AS "params", a.flops AS "flops", a.step_ms AS "step_ms", a.step_ms_low AS "step_ms_low", a.step_ms_high AS "step_ms_high", a.step_ms_mean AS "step_ms_mean", a.samples AS "samples", a.rounds AS "rounds", a.first_step_ms AS "first_step_ms", a.throughput AS "throughput", a.examples_per_cost AS "examples_per_cost", a.flops_per_s AS "flops_per_s", a.flops_utilization AS "flops_utilization", a.peak_flops_per_s AS "peak_flops_per_s", a.peak_source AS "peak_source", a.bytes_moved AS "bytes_moved", a.bandwidth_utilization AS "bandwidth_utilization", a.peak_memory_bytes AS "peak_memory_bytes", a.memory_estimate_bytes AS "memory_estimate_bytes", a.infeed_share AS "infeed_share", a.step_energy_mj AS "step_energy_mj", a.throttled AS "throttled", a.breakdown AS "breakdown", a.measurement_id AS "measurement_id", a.measured_at AS "measured_at", a.host AS "host", a.origin AS "origin", NULLIF(a.environment, '') AS "environment", a.framework_version AS "framework_version", a.driver_version AS "driver_version" FROM imported AS a WHERE a.latest AND NOT EXISTS (
    SELECT 1 FROM answers AS here
    WHERE here.sweep = a.sweep AND here.label = a.label AND here.device = a.device AND here.point_id = a.point_id
        AND here.in_sweep AND here.standing != 'superseded'
);
COMMIT;
