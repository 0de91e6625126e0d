SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.answers (
    sweep text NOT NULL,
    label text NOT NULL,
    device text NOT NULL,
    point_id text NOT NULL,
    environment text NOT NULL,
    standing text NOT NULL,
    in_sweep boolean NOT NULL,
    derived_by text NOT NULL,
    model text NOT NULL,
    model_axes json NOT NULL,
    batch integer NOT NULL,
    framework text NOT NULL,
    mode text NOT NULL,
    optimizer text,
    "precision" text NOT NULL,
    compile boolean NOT NULL,
    infeed text NOT NULL,
    threads integer,
    chips integer NOT NULL,
    device_type text NOT NULL,
    status text NOT NULL,
    detail text,
    batch_requested integer,
    capped boolean NOT NULL,
    params bigint,
    flops bigint,
    step_ms double precision,
    step_ms_low double precision,
    step_ms_high double precision,
    step_ms_mean double precision,
    samples integer,
    rounds integer,
    first_step_ms double precision,
    bytes_moved bigint,
    peak_memory_bytes bigint,
    memory_estimate_bytes bigint,
    infeed_share double precision,
    step_energy_mj double precision,
    throttled text,
    datasheet_flops_per_s double precision,
    datasheet_bytes_per_s double precision,
    breakdown text,
    measurement_id text,
    measured_at timestamp with time zone,
    host text,
    origin text NOT NULL,
    framework_version text,
    driver_version text
);
CREATE TABLE public.imported (
    sweep text NOT NULL,
    label text NOT NULL,
    device text NOT NULL,
    point_id text NOT NULL,
    environment text NOT NULL,
    latest boolean NOT NULL,
    model_axes json NOT NULL,
    model text,
    framework text,
    mode text,
    optimizer text,
    "precision" text,
    infeed text,
    device_type text,
    status text,
    detail text,
    peak_source text,
    throttled text,
    breakdown text,
    measurement_id text,
    host text,
    origin text,
    framework_version text,
    driver_version text,
    batch bigint,
    threads bigint,
    chips bigint,
    batch_requested bigint,
    params bigint,
    flops bigint,
    samples bigint,
    rounds bigint,
    bytes_moved bigint,
    peak_memory_bytes bigint,
    memory_estimate_bytes bigint,
    step_ms double precision,
    step_ms_low double precision,
    step_ms_high double precision,
    step_ms_mean double precision,
    first_step_ms double precision,
    throughput double precision,
    examples_per_cost double precision,
    flops_per_s double precision,
    flops_utilization double precision,
    peak_flops_per_s double precision,
    bandwidth_utilization double precision,
    infeed_share double precision,
    step_energy_mj double precision,
    compile boolean,
    capped boolean,
    measured_at timestamp with time zone
);
CREATE TABLE public.peaks (
    id text NOT NULL,
    threads integer NOT NULL,
    "precision" text NOT NULL,
    flops_per_s double precision NOT NULL,
    bytes_per_s double precision,
    device text NOT NULL,
    environment text NOT NULL,
    label text NOT NULL,
    host text NOT NULL,
    measured_at timestamp with time zone NOT NULL,
    wall_s double precision NOT NULL
);
CREATE TABLE public.prices (
    sweep text NOT NULL,
    device text NOT NULL,
    per_hour double precision NOT NULL
);
CREATE VIEW public.all_results AS
 SELECT a.sweep,
    a.label,
    a.point_id,
    a.model,
    ((a.model_axes ->> 'checkpointing'::text))::boolean AS checkpointing,
    ((a.model_axes ->> 'rtt_ms'::text))::double precision AS rtt_ms,
    ((a.model_axes ->> 'weights'::text))::bigint AS weights,
    (a.model_axes ->> 'weights_arg'::text) AS weights_arg,
    (a.model_axes ->> 'dependencies'::text) AS dependencies,
    (a.model_axes ->> 'memory_format'::text) AS memory_format,
    a.batch,
    a.framework,
    a.mode,
    a.optimizer,
    a."precision",
    a.compile,
    a.infeed,
    a.threads,
    a.chips,
    a.device,
    a.device_type,
    a.status,
    a.detail,
    a.batch_requested,
    a.capped,
    a.params,
    a.flops,
    a.step_ms,
    a.step_ms_low,
    a.step_ms_high,
    a.step_ms_mean,
    a.samples,
    a.rounds,
    a.first_step_ms,
    (((1000.0 * (a.batch)::numeric))::double precision / a.step_ms) AS throughput,
    ((((3600000.0 * (a.batch)::numeric))::double precision / a.step_ms) / (prices.per_hour * (a.chips)::double precision)) AS examples_per_cost,
    (((1000.0 * (a.flops)::numeric))::double precision / a.step_ms) AS flops_per_s,
    ((((1000.0 * (a.flops)::numeric))::double precision / a.step_ms) / ((a.chips)::double precision * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s))) AS flops_utilization,
        CASE
            WHEN (a.status = 'ok'::text) THEN ((a.chips)::double precision * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s))
            ELSE NULL::double precision
        END AS peak_flops_per_s,
        CASE
            WHEN (a.status <> 'ok'::text) THEN NULL::text
            WHEN (a.datasheet_flops_per_s IS NOT NULL) THEN 'datasheet'::text
            WHEN (peak.flops_per_s IS NOT NULL) THEN 'measured'::text
            ELSE NULL::text
        END AS peak_source,
    a.bytes_moved,
    ((((1000.0 * (a.bytes_moved)::numeric))::double precision / a.step_ms) / ((a.chips)::double precision * COALESCE(a.datasheet_bytes_per_s, bandwidth.bytes_per_s))) AS bandwidth_utilization,
    a.peak_memory_bytes,
    a.memory_estimate_bytes,
    a.infeed_share,
    a.step_energy_mj,
    a.throttled,
    a.breakdown,
    a.measurement_id,
    a.measured_at,
    a.host,
    a.origin,
    a.environment,
    a.framework_version,
    a.driver_version
   FROM (((public.answers a
     LEFT JOIN public.prices ON (((prices.sweep = a.sweep) AND (prices.device = a.device))))
     LEFT JOIN ( SELECT peaks.device,
            peaks.threads,
            peaks."precision",
            max(peaks.flops_per_s) AS flops_per_s
           FROM public.peaks
          GROUP BY peaks.device, peaks.threads, peaks."precision") peak ON (((peak.device = a.device) AND (peak.threads = COALESCE(a.threads, 0)) AND (peak."precision" = a."precision"))))
     LEFT JOIN ( SELECT peaks.device,
            peaks.threads,
            max(peaks.bytes_per_s) AS bytes_per_s
           FROM public.peaks
          GROUP BY peaks.device, peaks.threads) bandwidth ON (((bandwidth.device = a.device) AND (bandwidth.threads = COALESCE(a.threads, 0)))))
UNION ALL
 SELECT a.sweep,
    a.label,
    a.point_id,
    a.model,
    ((a.model_axes ->> 'checkpointing'::text))::boolean AS checkpointing,
    ((a.model_axes ->> 'rtt_ms'::text))::double precision AS rtt_ms,
    ((a.model_axes ->> 'weights'::text))::bigint AS weights,
    (a.model_axes ->> 'weights_arg'::text) AS weights_arg,
    (a.model_axes ->> 'dependencies'::text) AS dependencies,
    (a.model_axes ->> 'memory_format'::text) AS memory_format,
    a.batch,
    a.framework,
    a.mode,
    a.optimizer,
    a."precision",
    a.compile,
    a.infeed,
    a.threads,
    a.chips,
    a.device,
    a.device_type,
    a.status,
    a.detail,
    a.batch_requested,
    a.capped,
    a.params,
    a.flops,
    a.step_ms,
    a.step_ms_low,
    a.step_ms_high,
    a.step_ms_mean,
    a.samples,
    a.rounds,
    a.first_step_ms,
    a.throughput,
    a.examples_per_cost,
    a.flops_per_s,
    a.flops_utilization,
    a.peak_flops_per_s,
    a.peak_source,
    a.bytes_moved,
    a.bandwidth_utilization,
    a.peak_memory_bytes,
    a.memory_estimate_bytes,
    a.infeed_share,
    a.step_energy_mj,
    a.throttled,
    a.breakdown,
    a.measurement_id,
    a.measured_at,
    a.host,
    a.origin,
    NULLIF(a.environment, ''::text) AS environment,
    a.framework_version,
    a.driver_version
   FROM public.imported a;
CREATE TABLE public.environments (
    id text NOT NULL,
    device text NOT NULL,
    device_type text NOT NULL,
    cores integer NOT NULL,
    memory_bytes bigint NOT NULL,
    framework text NOT NULL,
    versions json NOT NULL,
    driver_version text,
    source text,
    surroundings text,
    method_version integer NOT NULL
);
CREATE TABLE public.model_axes (
    sweep text NOT NULL,
    name text NOT NULL,
    "position" integer NOT NULL,
    types json NOT NULL
);
CREATE TABLE public.profiles (
    id text NOT NULL,
    workload json NOT NULL,
    shares json NOT NULL,
    device text NOT NULL,
    environment text NOT NULL,
    label text NOT NULL,
    host text NOT NULL,
    measured_at timestamp with time zone NOT NULL,
    wall_s double precision NOT NULL
);
CREATE VIEW public.results AS
 SELECT a.sweep,
    a.label,
    a.point_id,
    a.model,
    ((a.model_axes ->> 'checkpointing'::text))::boolean AS checkpointing,
    ((a.model_axes ->> 'rtt_ms'::text))::double precision AS rtt_ms,
    ((a.model_axes ->> 'weights'::text))::bigint AS weights,
    (a.model_axes ->> 'weights_arg'::text) AS weights_arg,
    (a.model_axes ->> 'dependencies'::text) AS dependencies,
    (a.model_axes ->> 'memory_format'::text) AS memory_format,
    a.batch,
    a.framework,
    a.mode,
    a.optimizer,
    a."precision",
    a.compile,
    a.infeed,
    a.threads,
    a.chips,
    a.device,
    a.device_type,
    a.status,
    a.detail,
    a.batch_requested,
    a.capped,
    a.params,
    a.flops,
    a.step_ms,
    a.step_ms_low,
    a.step_ms_high,
    a.step_ms_mean,
    a.samples,
    a.rounds,
    a.first_step_ms,
    (((1000.0 * (a.batch)::numeric))::double precision / a.step_ms) AS throughput,
    ((((3600000.0 * (a.batch)::numeric))::double precision / a.step_ms) / (prices.per_hour * (a.chips)::double precision)) AS examples_per_cost,
    (((1000.0 * (a.flops)::numeric))::double precision / a.step_ms) AS flops_per_s,
    ((((1000.0 * (a.flops)::numeric))::double precision / a.step_ms) / ((a.chips)::double precision * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s))) AS flops_utilization,
        CASE
            WHEN (a.status = 'ok'::text) THEN ((a.chips)::double precision * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s))
            ELSE NULL::double precision
        END AS peak_flops_per_s,
        CASE
            WHEN (a.status <> 'ok'::text) THEN NULL::text
            WHEN (a.datasheet_flops_per_s IS NOT NULL) THEN 'datasheet'::text
            WHEN (peak.flops_per_s IS NOT NULL) THEN 'measured'::text
            ELSE NULL::text
        END AS peak_source,
    a.bytes_moved,
    ((((1000.0 * (a.bytes_moved)::numeric))::double precision / a.step_ms) / ((a.chips)::double precision * COALESCE(a.datasheet_bytes_per_s, bandwidth.bytes_per_s))) AS bandwidth_utilization,
    a.peak_memory_bytes,
    a.memory_estimate_bytes,
    a.infeed_share,
    a.step_energy_mj,
    a.throttled,
    a.breakdown,
    a.measurement_id,
    a.measured_at,
    a.host,
    a.origin,
    a.environment,
    a.framework_version,
    a.driver_version
   FROM (((public.answers a
     LEFT JOIN public.prices ON (((prices.sweep = a.sweep) AND (prices.device = a.device))))
     LEFT JOIN ( SELECT peaks.device,
            peaks.threads,
            peaks."precision",
            max(peaks.flops_per_s) AS flops_per_s
           FROM public.peaks
          GROUP BY peaks.device, peaks.threads, peaks."precision") peak ON (((peak.device = a.device) AND (peak.threads = COALESCE(a.threads, 0)) AND (peak."precision" = a."precision"))))
     LEFT JOIN ( SELECT peaks.device,
            peaks.threads,
            max(peaks.bytes_per_s) AS bytes_per_s
           FROM public.peaks
          GROUP BY peaks.device, peaks.threads) bandwidth ON (((bandwidth.device = a.device) AND (bandwidth.threads = COALESCE(a.threads, 0)))))
  WHERE (a.in_sweep AND (a.standing <> 'superseded'::text))
UNION ALL
 SELECT a.sweep,
    a.label,
    a.point_id,
    a.model,
    ((a.model_axes ->> 'checkpointing'::text))::boolean AS checkpointing,
    ((a.model_axes ->> 'rtt_ms'::text))::double precision AS rtt_ms,
    ((a.model_axes ->> 'weights'::text))::bigint AS weights,
    (a.model_axes ->> 'weights_arg'::text) AS weights_arg,
    (a.model_axes ->> 'dependencies'::text) AS dependencies,
    (a.model_axes ->> 'memory_format'::text) AS memory_format,
    a.batch,
    a.framework,
    a.mode,
    a.optimizer,
    a."precision",
    a.compile,
    a.infeed,
    a.threads,
    a.chips,
    a.device,
    a.device_type,
    a.status,
    a.detail,
    a.batch_requested,
    a.capped,
    a.params,
    a.flops,
    a.step_ms,
    a.step_ms_low,
    a.step_ms_high,
    a.step_ms_mean,
    a.samples,
    a.rounds,
    a.first_step_ms,
    a.throughput,
    a.examples_per_cost,
    a.flops_per_s,
    a.flops_utilization,
    a.peak_flops_per_s,
    a.peak_source,
    a.bytes_moved,
    a.bandwidth_utilization,
    a.peak_memory_bytes,
    a.memory_estimate_bytes,
    a.infeed_share,
    a.step_energy_mj,
    a.throttled,
    a.breakdown,
    a.measurement_id,
    a.measured_at,
    a.host,
    a.origin,
    NULLIF(a.environment, ''::text) AS environment,
    a.framework_version,
    a.driver_version
   FROM public.imported a
  WHERE (a.latest AND (NOT (EXISTS ( SELECT 1
           FROM public.answers here
          WHERE ((here.sweep = a.sweep) AND (here.label = a.label) AND (here.device = a.device) AND (here.point_id = a.point_id) AND here.in_sweep AND (here.standing <> 'superseded'::text))))));
CREATE TABLE public.rounds (
    key text NOT NULL,
    number integer NOT NULL,
    workload json NOT NULL,
    time_s double precision NOT NULL,
    samples_s json NOT NULL,
    steps_per_sample integer NOT NULL,
    stopped_by text NOT NULL,
    first_step_s double precision NOT NULL,
    peak_memory_bytes bigint NOT NULL,
    infeed_share double precision,
    counts json,
    step_energy_mj double precision,
    throttled text,
    device text NOT NULL,
    environment text NOT NULL,
    label text NOT NULL,
    host text NOT NULL,
    measured_at timestamp with time zone NOT NULL,
    wall_s double precision NOT NULL
);
CREATE TABLE public.setbacks (
    id text NOT NULL,
    workload json NOT NULL,
    kind text NOT NULL,
    detail text NOT NULL,
    memory_limit_bytes bigint NOT NULL,
    max_step_s double precision NOT NULL,
    max_compile_s double precision NOT NULL,
    device text NOT NULL,
    environment text NOT NULL,
    label text NOT NULL,
    host text NOT NULL,
    measured_at timestamp with time zone NOT NULL,
    wall_s double precision NOT NULL
);
CREATE TABLE public.sweep_devices (
    sweep text NOT NULL,
    device text NOT NULL,
    points integer NOT NULL
);
CREATE TABLE public.sweep_files (
    sweep text NOT NULL,
    path text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.sweeps (
    name text NOT NULL,
    content bytea NOT NULL,
    points integer NOT NULL,
    label text NOT NULL,
    time_limit_s double precision,
    memory_limit_bytes bigint,
    address text,
    wait_s double precision,
    launched_at timestamp with time zone NOT NULL
);
CREATE TABLE public.trials (
    id text NOT NULL,
    key text NOT NULL,
    number integer NOT NULL,
    kind text NOT NULL,
    outcome json NOT NULL,
    device text NOT NULL,
    environment text NOT NULL,
    label text NOT NULL,
    host text NOT NULL,
    measured_at timestamp with time zone NOT NULL,
    wall_s double precision NOT NULL
);
INSERT INTO public.alembic_version VALUES ('0001');
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', '34983b96f2d57483', 'ce8622054fc518aa', 'settled', true, 'c94e6d0f02b0f112', 'lenet', '{}', 64, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 64, false, 431080, 843648000, 8.53648, NULL, NULL, 8.53648, 5, 1, 17.07296, 46883392, 53817100, 53817100, NULL, NULL, NULL, NULL, NULL, NULL, '37abb8fa4d41f5c1', '2026-01-01 09:00:02.434146+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', '97359deb18356cc0', 'ebcebfeef4775741', 'settled', true, 'c94e6d0f02b0f112', 'm.py:g', '{"dependencies": "few", "memory_format": "tiled"}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, NULL, NULL, 10, 5, 1, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '0be27908f383408c', '2026-01-01 09:00:02.834546+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', '722d978e1d117cef', 'ebcebfeef4775741', 'settled', true, 'c94e6d0f02b0f112', 'm.py:f', '{"checkpointing": true, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, NULL, NULL, 10, 5, 1, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'e5655e5199bee3db', '2026-01-01 09:00:03.234946+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', 'ce2d4c82f42acd58', 'ebcebfeef4775741', 'settled', true, 'c94e6d0f02b0f112', 'm.py:f', '{"checkpointing": false, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, NULL, NULL, 10, 5, 1, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '5ec58d78a6b8299e', '2026-01-01 09:00:03.635346+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', '72e69e6b1a9c4525', 'ebcebfeef4775741', 'settled', true, 'c94e6d0f02b0f112', 'm.py:f', '{"checkpointing": false, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, NULL, NULL, 10, 5, 1, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'c76bdd5b840bde95', '2026-01-01 09:00:04.035746+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', '6284f2d0371bb218', 'ebcebfeef4775741', 'settled', true, 'c94e6d0f02b0f112', 'm.py:f', '{"checkpointing": true, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, NULL, NULL, 10, 5, 1, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'abfb5a1839e7b461', '2026-01-01 09:00:04.436146+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('search', 'default', 'Test CPU', 'ce2d4c82f42acd58', 'ebcebfeef4775741', 'settled', true, 'c94e6d0f02b0f112', 'm.py:f', '{"checkpointing": false, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, NULL, NULL, 10, 5, 1, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '5ec58d78a6b8299e', '2026-01-01 09:00:03.635346+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('search', 'default', 'Test CPU', '72e69e6b1a9c4525', 'ebcebfeef4775741', 'settled', true, 'c94e6d0f02b0f112', 'm.py:f', '{"checkpointing": false, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, NULL, NULL, 10, 5, 1, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'c76bdd5b840bde95', '2026-01-01 09:00:04.035746+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.environments VALUES ('ce8622054fc518aa', 'Test CPU', 'cpu', 2, 17179869184, 'torch', '["2.0"]', NULL, NULL, NULL, 1);
INSERT INTO public.environments VALUES ('dad1c54398a190d2', 'Test CPU', 'cpu', 2, 17179869184, 'jax', '["0.9", "0.9"]', NULL, NULL, NULL, 1);
INSERT INTO public.environments VALUES ('ebcebfeef4775741', 'Test CPU', 'cpu', 2, 17179869184, 'torch', '["2.0"]', NULL, '61f05e4812492529', NULL, 1);
INSERT INTO public.imported VALUES ('theirs', 'default', 'Made-up GPU', '0a83c33393ed2d99', '', true, '{"weights": 7}', 'net', 'torch', 'train', 'rmsprop', 'fp32', 'resident', NULL, 'ok', NULL, NULL, NULL, NULL, '6e59fa67f5ba8b5b', NULL, 'imported', NULL, NULL, 8, NULL, 1, 8, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2.9, NULL, NULL, NULL, NULL, 2758.6206896551726, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, false, NULL);
INSERT INTO public.model_axes VALUES ('grid', 'checkpointing', 0, '["bool"]');
INSERT INTO public.model_axes VALUES ('grid', 'rtt_ms', 1, '["float"]');
INSERT INTO public.model_axes VALUES ('grid', 'weights', 2, '["int"]');
INSERT INTO public.model_axes VALUES ('grid', 'weights_arg', 3, '["str"]');
INSERT INTO public.model_axes VALUES ('grid', 'dependencies', 4, '["str"]');
INSERT INTO public.model_axes VALUES ('grid', 'memory_format', 5, '["str"]');
INSERT INTO public.model_axes VALUES ('search', 'checkpointing', 0, '["bool"]');
INSERT INTO public.model_axes VALUES ('search', 'rtt_ms', 1, '["float"]');
INSERT INTO public.model_axes VALUES ('search', 'weights', 2, '["int"]');
INSERT INTO public.model_axes VALUES ('search', 'weights_arg', 3, '["str"]');
INSERT INTO public.model_axes VALUES ('theirs', 'weights', 2, '["int"]');
INSERT INTO public.peaks VALUES ('080e81eea84c8fcb', 2, 'fp32', 100000000000, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:00:01+09', 1);
INSERT INTO public.peaks VALUES ('296ef0c4e4922225', 2, 'fp32', 100000000000, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:00:02+09', 1);
INSERT INTO public.rounds VALUES ('2a2660447bfa619c', 0, '{"model": "lenet", "model_axes": {}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.008536479999999999, 0.008536479999999999, 0.008536479999999999, 0.008536479999999999, 0.008536479999999999]', 1, 'precision', 0.017072959999999998, 53817100, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:00:02.434146+09', 0.43414592);
INSERT INTO public.rounds VALUES ('ef8bfd93c167b232', 0, '{"model": "m.py:g", "model_axes": {"dependencies": "few", "memory_format": "tiled"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ebcebfeef4775741', 'default', 'node', '2026-01-01 09:00:02.834546+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('5e8e4d367843136a', 0, '{"model": "m.py:f", "model_axes": {"checkpointing": true, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ebcebfeef4775741', 'default', 'node', '2026-01-01 09:00:03.234946+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('d8032b7157e58990', 0, '{"model": "m.py:f", "model_axes": {"checkpointing": false, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ebcebfeef4775741', 'default', 'node', '2026-01-01 09:00:03.635346+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('7b9679d1d471ebde', 0, '{"model": "m.py:f", "model_axes": {"checkpointing": false, "rtt_ms": 0.5, "weights": 3, "weights_arg": "a"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ebcebfeef4775741', 'default', 'node', '2026-01-01 09:00:04.035746+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('1d4bc1c4eb1c8505', 0, '{"model": "m.py:f", "model_axes": {"checkpointing": true, "rtt_ms": 0.5, "weights": 4, "weights_arg": "a"}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ebcebfeef4775741', 'default', 'node', '2026-01-01 09:00:04.436146+09', 0.40040000000000003);
INSERT INTO public.sweep_devices VALUES ('grid', 'Test CPU', 6);
INSERT INTO public.sweep_devices VALUES ('search', 'Test CPU', 2);
INSERT INTO public.sweep_files VALUES ('grid', 'm.py', '\x64656620662862617463683d322c20776569676874733d332c20776569676874735f6172673d2261222c20636865636b706f696e74696e673d46616c73652c207274745f6d733d302e35293a202e2e2e0a64656620672862617463683d322c202a2a6f7074696f6e73293a202e2e2e0a');
INSERT INTO public.sweep_files VALUES ('search', 'm.py', '\x64656620662862617463683d322c20776569676874733d332c20776569676874735f6172673d2261222c20636865636b706f696e74696e673d46616c73652c207274745f6d733d302e35293a202e2e2e0a64656620672862617463683d322c202a2a6f7074696f6e73293a202e2e2e0a');
INSERT INTO public.sweeps VALUES ('grid', '\x677269643a0a20202d207b6d6f64656c3a205b6d2e70793a662c206c656e65745d2c20776569676874733a205b332c20345d2c20636865636b706f696e74696e673a205b66616c73652c20747275655d7d0a20202d207b6d6f64656c3a206d2e70793a672c206d656d6f72795f666f726d61743a2074696c65642c20646570656e64656e636965733a206665777d0a', 6, 'default', NULL, NULL, NULL, NULL, '2027-01-05 02:42:17.502546+09');
INSERT INTO public.sweeps VALUES ('search', '\x677269643a207b6d6f64656c3a206d2e70793a662c20776569676874733a205b332c20342c20355d7d0a7365617263683a207b6d6178696d697a653a20776569676874732c2077686572653a2077656967687473203c20352c20747269616c733a20337d', 3, 'default', NULL, NULL, NULL, NULL, '2027-01-05 02:42:17.651119+09');
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (sweep, label, device, point_id, environment);
ALTER TABLE ONLY public.environments
    ADD CONSTRAINT environments_pkey PRIMARY KEY (id, device);
ALTER TABLE ONLY public.imported
    ADD CONSTRAINT imported_pkey PRIMARY KEY (sweep, label, device, point_id, environment);
ALTER TABLE ONLY public.model_axes
    ADD CONSTRAINT model_axes_pkey PRIMARY KEY (sweep, name);
ALTER TABLE ONLY public.peaks
    ADD CONSTRAINT peaks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.prices
    ADD CONSTRAINT prices_pkey PRIMARY KEY (sweep, device);
ALTER TABLE ONLY public.profiles
    ADD CONSTRAINT profiles_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.rounds
    ADD CONSTRAINT rounds_pkey PRIMARY KEY (key, number);
ALTER TABLE ONLY public.setbacks
    ADD CONSTRAINT setbacks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sweep_devices
    ADD CONSTRAINT sweep_devices_pkey PRIMARY KEY (sweep, device);
ALTER TABLE ONLY public.sweep_files
    ADD CONSTRAINT sweep_files_pkey PRIMARY KEY (sweep, path);
ALTER TABLE ONLY public.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.trials
    ADD CONSTRAINT trials_pkey PRIMARY KEY (id);
CREATE INDEX answers_tally ON public.answers USING btree (sweep, label, standing, in_sweep, device, status);
