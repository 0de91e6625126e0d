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
    ((a.model_axes ->> 'layers'::text))::bigint AS layers,
    ((a.model_axes ->> 'nodes'::text))::bigint AS nodes,
    ((a.model_axes ->> 'input'::text))::bigint AS input,
    ((a.model_axes ->> 'output'::text))::bigint AS output,
    (a.model_axes ->> 'kind'::text) AS kind,
    ((a.model_axes ->> 'on'::text))::boolean AS "on",
    ((a.model_axes ->> 'rate'::text))::double precision AS rate,
    (a.model_axes ->> 'block'::text) AS block,
    ((a.model_axes ->> 'blocks'::text))::bigint AS blocks,
    ((a.model_axes ->> 'filters'::text))::bigint AS filters,
    ((a.model_axes ->> 'image'::text))::bigint AS image,
    (a.model_axes ->> 'cell'::text) AS cell,
    ((a.model_axes ->> 'embedding'::text))::bigint AS embedding,
    ((a.model_axes ->> 'length'::text))::bigint AS length,
    ((a.model_axes ->> 'vocab'::text))::bigint AS vocab,
    ((a.model_axes ->> 'width'::text))::bigint AS width,
    ((a.model_axes ->> 'heads'::text))::bigint AS heads,
    (a.model_axes ->> 'size'::text) AS size,
    (a.model_axes ->> 'stage'::text) AS stage,
    (a.model_axes ->> 'network'::text) AS network,
    (a.model_axes ->> 'minimize'::text) AS minimize,
    ((a.model_axes ->> 'max_latency_ms'::text))::double precision AS max_latency_ms,
    ((a.model_axes ->> 'max_energy_mj'::text))::double precision AS max_energy_mj,
    ((a.model_axes ->> 'max_cloud_ms'::text))::double precision AS max_cloud_ms,
    ((a.model_axes ->> 'update_fraction'::text))::double precision AS update_fraction,
    (a.model_axes ->> 'compression'::text) AS compression,
    (a.model_axes ->> 'split'::text) AS split,
    (a.model_axes ->> 'pattern'::text) AS pattern,
    (a.model_axes ->> 'partition_points'::text) AS partition_points,
    ((a.model_axes ->> 'latency_ms'::text))::double precision AS latency_ms,
    ((a.model_axes ->> 'energy_mj'::text))::double precision AS energy_mj,
    ((a.model_axes ->> 'cloud_ms'::text))::double precision AS cloud_ms,
    ((a.model_axes ->> 'verified_latency_ms'::text))::double precision AS verified_latency_ms,
    ((a.model_axes ->> 'latency_p95_ms'::text))::double precision AS latency_p95_ms,
    ((a.model_axes ->> 'fixed_split_loss'::text))::double precision AS fixed_split_loss,
    ((a.model_axes ->> 'mobile_only_latency_ms'::text))::double precision AS mobile_only_latency_ms,
    ((a.model_axes ->> 'cloud_only_latency_ms'::text))::double precision AS cloud_only_latency_ms,
    ((a.model_axes ->> 'mobile_only_energy_mj'::text))::double precision AS mobile_only_energy_mj,
    ((a.model_axes ->> 'cloud_only_energy_mj'::text))::double precision AS cloud_only_energy_mj,
    ((a.model_axes ->> 'mobile_speed'::text))::double precision AS mobile_speed,
    ((a.model_axes ->> 'cloud_speed'::text))::double precision AS cloud_speed,
    (a.model_axes ->> 'energy_source'::text) AS energy_source,
    (a.model_axes ->> 'cloud_device'::text) AS cloud_device,
    (a.model_axes ->> 'placement'::text) AS placement,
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
    ((a.model_axes ->> 'layers'::text))::bigint AS layers,
    ((a.model_axes ->> 'nodes'::text))::bigint AS nodes,
    ((a.model_axes ->> 'input'::text))::bigint AS input,
    ((a.model_axes ->> 'output'::text))::bigint AS output,
    (a.model_axes ->> 'kind'::text) AS kind,
    ((a.model_axes ->> 'on'::text))::boolean AS "on",
    ((a.model_axes ->> 'rate'::text))::double precision AS rate,
    (a.model_axes ->> 'block'::text) AS block,
    ((a.model_axes ->> 'blocks'::text))::bigint AS blocks,
    ((a.model_axes ->> 'filters'::text))::bigint AS filters,
    ((a.model_axes ->> 'image'::text))::bigint AS image,
    (a.model_axes ->> 'cell'::text) AS cell,
    ((a.model_axes ->> 'embedding'::text))::bigint AS embedding,
    ((a.model_axes ->> 'length'::text))::bigint AS length,
    ((a.model_axes ->> 'vocab'::text))::bigint AS vocab,
    ((a.model_axes ->> 'width'::text))::bigint AS width,
    ((a.model_axes ->> 'heads'::text))::bigint AS heads,
    (a.model_axes ->> 'size'::text) AS size,
    (a.model_axes ->> 'stage'::text) AS stage,
    (a.model_axes ->> 'network'::text) AS network,
    (a.model_axes ->> 'minimize'::text) AS minimize,
    ((a.model_axes ->> 'max_latency_ms'::text))::double precision AS max_latency_ms,
    ((a.model_axes ->> 'max_energy_mj'::text))::double precision AS max_energy_mj,
    ((a.model_axes ->> 'max_cloud_ms'::text))::double precision AS max_cloud_ms,
    ((a.model_axes ->> 'update_fraction'::text))::double precision AS update_fraction,
    (a.model_axes ->> 'compression'::text) AS compression,
    (a.model_axes ->> 'split'::text) AS split,
    (a.model_axes ->> 'pattern'::text) AS pattern,
    (a.model_axes ->> 'partition_points'::text) AS partition_points,
    ((a.model_axes ->> 'latency_ms'::text))::double precision AS latency_ms,
    ((a.model_axes ->> 'energy_mj'::text))::double precision AS energy_mj,
    ((a.model_axes ->> 'cloud_ms'::text))::double precision AS cloud_ms,
    ((a.model_axes ->> 'verified_latency_ms'::text))::double precision AS verified_latency_ms,
    ((a.model_axes ->> 'latency_p95_ms'::text))::double precision AS latency_p95_ms,
    ((a.model_axes ->> 'fixed_split_loss'::text))::double precision AS fixed_split_loss,
    ((a.model_axes ->> 'mobile_only_latency_ms'::text))::double precision AS mobile_only_latency_ms,
    ((a.model_axes ->> 'cloud_only_latency_ms'::text))::double precision AS cloud_only_latency_ms,
    ((a.model_axes ->> 'mobile_only_energy_mj'::text))::double precision AS mobile_only_energy_mj,
    ((a.model_axes ->> 'cloud_only_energy_mj'::text))::double precision AS cloud_only_energy_mj,
    ((a.model_axes ->> 'mobile_speed'::text))::double precision AS mobile_speed,
    ((a.model_axes ->> 'cloud_speed'::text))::double precision AS cloud_speed,
    (a.model_axes ->> 'energy_source'::text) AS energy_source,
    (a.model_axes ->> 'cloud_device'::text) AS cloud_device,
    (a.model_axes ->> 'placement'::text) AS placement,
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
    ((a.model_axes ->> 'layers'::text))::bigint AS layers,
    ((a.model_axes ->> 'nodes'::text))::bigint AS nodes,
    ((a.model_axes ->> 'input'::text))::bigint AS input,
    ((a.model_axes ->> 'output'::text))::bigint AS output,
    (a.model_axes ->> 'kind'::text) AS kind,
    ((a.model_axes ->> 'on'::text))::boolean AS "on",
    ((a.model_axes ->> 'rate'::text))::double precision AS rate,
    (a.model_axes ->> 'block'::text) AS block,
    ((a.model_axes ->> 'blocks'::text))::bigint AS blocks,
    ((a.model_axes ->> 'filters'::text))::bigint AS filters,
    ((a.model_axes ->> 'image'::text))::bigint AS image,
    (a.model_axes ->> 'cell'::text) AS cell,
    ((a.model_axes ->> 'embedding'::text))::bigint AS embedding,
    ((a.model_axes ->> 'length'::text))::bigint AS length,
    ((a.model_axes ->> 'vocab'::text))::bigint AS vocab,
    ((a.model_axes ->> 'width'::text))::bigint AS width,
    ((a.model_axes ->> 'heads'::text))::bigint AS heads,
    (a.model_axes ->> 'size'::text) AS size,
    (a.model_axes ->> 'stage'::text) AS stage,
    (a.model_axes ->> 'network'::text) AS network,
    (a.model_axes ->> 'minimize'::text) AS minimize,
    ((a.model_axes ->> 'max_latency_ms'::text))::double precision AS max_latency_ms,
    ((a.model_axes ->> 'max_energy_mj'::text))::double precision AS max_energy_mj,
    ((a.model_axes ->> 'max_cloud_ms'::text))::double precision AS max_cloud_ms,
    ((a.model_axes ->> 'update_fraction'::text))::double precision AS update_fraction,
    (a.model_axes ->> 'compression'::text) AS compression,
    (a.model_axes ->> 'split'::text) AS split,
    (a.model_axes ->> 'pattern'::text) AS pattern,
    (a.model_axes ->> 'partition_points'::text) AS partition_points,
    ((a.model_axes ->> 'latency_ms'::text))::double precision AS latency_ms,
    ((a.model_axes ->> 'energy_mj'::text))::double precision AS energy_mj,
    ((a.model_axes ->> 'cloud_ms'::text))::double precision AS cloud_ms,
    ((a.model_axes ->> 'verified_latency_ms'::text))::double precision AS verified_latency_ms,
    ((a.model_axes ->> 'latency_p95_ms'::text))::double precision AS latency_p95_ms,
    ((a.model_axes ->> 'fixed_split_loss'::text))::double precision AS fixed_split_loss,
    ((a.model_axes ->> 'mobile_only_latency_ms'::text))::double precision AS mobile_only_latency_ms,
    ((a.model_axes ->> 'cloud_only_latency_ms'::text))::double precision AS cloud_only_latency_ms,
    ((a.model_axes ->> 'mobile_only_energy_mj'::text))::double precision AS mobile_only_energy_mj,
    ((a.model_axes ->> 'cloud_only_energy_mj'::text))::double precision AS cloud_only_energy_mj,
    ((a.model_axes ->> 'mobile_speed'::text))::double precision AS mobile_speed,
    ((a.model_axes ->> 'cloud_speed'::text))::double precision AS cloud_speed,
    (a.model_axes ->> 'energy_source'::text) AS energy_source,
    (a.model_axes ->> 'cloud_device'::text) AS cloud_device,
    (a.model_axes ->> 'placement'::text) AS placement,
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
    ((a.model_axes ->> 'layers'::text))::bigint AS layers,
    ((a.model_axes ->> 'nodes'::text))::bigint AS nodes,
    ((a.model_axes ->> 'input'::text))::bigint AS input,
    ((a.model_axes ->> 'output'::text))::bigint AS output,
    (a.model_axes ->> 'kind'::text) AS kind,
    ((a.model_axes ->> 'on'::text))::boolean AS "on",
    ((a.model_axes ->> 'rate'::text))::double precision AS rate,
    (a.model_axes ->> 'block'::text) AS block,
    ((a.model_axes ->> 'blocks'::text))::bigint AS blocks,
    ((a.model_axes ->> 'filters'::text))::bigint AS filters,
    ((a.model_axes ->> 'image'::text))::bigint AS image,
    (a.model_axes ->> 'cell'::text) AS cell,
    ((a.model_axes ->> 'embedding'::text))::bigint AS embedding,
    ((a.model_axes ->> 'length'::text))::bigint AS length,
    ((a.model_axes ->> 'vocab'::text))::bigint AS vocab,
    ((a.model_axes ->> 'width'::text))::bigint AS width,
    ((a.model_axes ->> 'heads'::text))::bigint AS heads,
    (a.model_axes ->> 'size'::text) AS size,
    (a.model_axes ->> 'stage'::text) AS stage,
    (a.model_axes ->> 'network'::text) AS network,
    (a.model_axes ->> 'minimize'::text) AS minimize,
    ((a.model_axes ->> 'max_latency_ms'::text))::double precision AS max_latency_ms,
    ((a.model_axes ->> 'max_energy_mj'::text))::double precision AS max_energy_mj,
    ((a.model_axes ->> 'max_cloud_ms'::text))::double precision AS max_cloud_ms,
    ((a.model_axes ->> 'update_fraction'::text))::double precision AS update_fraction,
    (a.model_axes ->> 'compression'::text) AS compression,
    (a.model_axes ->> 'split'::text) AS split,
    (a.model_axes ->> 'pattern'::text) AS pattern,
    (a.model_axes ->> 'partition_points'::text) AS partition_points,
    ((a.model_axes ->> 'latency_ms'::text))::double precision AS latency_ms,
    ((a.model_axes ->> 'energy_mj'::text))::double precision AS energy_mj,
    ((a.model_axes ->> 'cloud_ms'::text))::double precision AS cloud_ms,
    ((a.model_axes ->> 'verified_latency_ms'::text))::double precision AS verified_latency_ms,
    ((a.model_axes ->> 'latency_p95_ms'::text))::double precision AS latency_p95_ms,
    ((a.model_axes ->> 'fixed_split_loss'::text))::double precision AS fixed_split_loss,
    ((a.model_axes ->> 'mobile_only_latency_ms'::text))::double precision AS mobile_only_latency_ms,
    ((a.model_axes ->> 'cloud_only_latency_ms'::text))::double precision AS cloud_only_latency_ms,
    ((a.model_axes ->> 'mobile_only_energy_mj'::text))::double precision AS mobile_only_energy_mj,
    ((a.model_axes ->> 'cloud_only_energy_mj'::text))::double precision AS cloud_only_energy_mj,
    ((a.model_axes ->> 'mobile_speed'::text))::double precision AS mobile_speed,
    ((a.model_axes ->> 'cloud_speed'::text))::double precision AS cloud_speed,
    (a.model_axes ->> 'energy_source'::text) AS energy_source,
    (a.model_axes ->> 'cloud_device'::text) AS cloud_device,
    (a.model_axes ->> 'placement'::text) AS placement,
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
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', 'd7edf62e018bfe11', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}', 64, 'torch', 'forward', NULL, 'tf32', false, 'host', 1, 1, 'cpu', 'unsupported', 'only GPUs have TF32', 64, false, 6222824, 795869184, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 27756448, NULL, 45982173, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', 'ce9c29562c1a022f', 'ad32c72eeb80f77b', 'settled', true, 'f0781a55bf8e663c', 'm.py:f', '{"kind": "broken", "on": true, "rate": 0.5}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'error', 'm.py:1: ValueError', 2, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:00:18.571562+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', 'f569d6163c84de7f', 'dad1c54398a190d2', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8, 'jax', 'train', 'rmsprop', 'fp32', true, 'resident', 2, 1, 'cpu', 'ok', NULL, 8, false, 966632, 38109184, 0.48109184, 0.48109184, 0.48109184, 0.48109184, 15, 3, 0.96218368, 39149888, 8589934, 56865430, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', '8283a9e4f5fdab48', '2026-01-01 09:00:27.765309+09', 'node', 'measured', '0.9', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', 'a334aa1e09f253b9', 'dad1c54398a190d2', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8192, 'jax', 'train', 'rmsprop', 'fp32', true, 'resident', 2, 1, 'cpu', 'ok', 'capped to fit 12 GiB', 32768, true, 966632, 39023804416, 390.33804416, 390.33804416, 390.33804416, 390.33804416, 15, 3, 780.67608832, 534903872, 8796093022, 344057048, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'fb73fc5cc3bd10fc', '2026-01-01 09:00:30.526661+09', 'node', 'measured', '0.9', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', 'cec647c6bc367e34', 'dad1c54398a190d2', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8192, 'jax', 'train', 'rmsprop', 'fp32', true, 'resident', 2, 1, 'cpu', 'ok', 'at batch 16384, an allocation was refused', NULL, false, 966632, 39023804416, 390.33804416, 390.33804416, 390.33804416, 390.33804416, 15, 3, 780.67608832, 534903872, 8796093022, 344057048, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'fb73fc5cc3bd10fc', '2026-01-01 09:00:30.526661+09', 'node', 'measured', '0.9', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', 'd3d0fafc3f36a7ce', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 8, false, 966632, 38109184, 0.48109184, 0.48109184, 0.48109184, 0.48109184, 15, 3, 0.96218368, 39149888, 8589934, 51498954, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'c3c9719259d9b0c7', '2026-01-01 09:00:30.928585+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', '6d090645b572f0e7', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8192, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', 'capped to fit 12 GiB', 32768, true, 966632, 39023804416, 390.33804416, 390.33804416, 390.33804416, 390.33804416, 15, 3, 780.67608832, 534903872, 8796093022, 263518241, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'c73852f0c6239dfa', '2026-01-01 09:00:32.889938+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', '12bda05a2e82f297', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8192, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', 'at batch 16384, an allocation was refused', NULL, false, 966632, 39023804416, 390.33804416, 390.33804416, 390.33804416, 390.33804416, 15, 3, 780.67608832, 534903872, 8796093022, 263518241, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'c73852f0c6239dfa', '2026-01-01 09:00:32.889938+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', '24a86bd45a3b8294', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}', 64, 'torch', 'forward', NULL, 'bf16', false, 'host', 1, 1, 'cpu', 'ok', NULL, 64, false, 6222824, 795869184, 8.05869184, 8.05869184, 8.05869184, 8.05869184, 15, 3, 16.11738368, 13878224, 68719476, 45587360, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', '5d6b466ceba821de', '2026-01-01 09:00:33.322172+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'before', 'Test CPU', 'bb6f5099657320f9', 'ad32c72eeb80f77b', 'settled', true, 'f0781a55bf8e663c', 'm.py:f', '{"kind": "wide", "on": true, "rate": 0.5}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, 10, 10, 10, 15, 3, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'ac7742e240865e30', '2026-01-01 09:00:33.722572+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', 'd7edf62e018bfe11', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}', 64, 'torch', 'forward', NULL, 'tf32', false, 'host', 1, 1, 'cpu', 'unsupported', 'only GPUs have TF32', 64, false, 6222824, 795869184, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 27756448, NULL, 45982173, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', 'ce9c29562c1a022f', 'ad32c72eeb80f77b', 'settled', true, 'f0781a55bf8e663c', 'm.py:f', '{"kind": "broken", "on": true, "rate": 0.5}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'error', 'm.py:1: ValueError', 2, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:00:59.453322+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', 'f569d6163c84de7f', 'dad1c54398a190d2', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8, 'jax', 'train', 'rmsprop', 'fp32', true, 'resident', 2, 1, 'cpu', 'ok', NULL, 8, false, 966632, 38109184, 0.48109184, 0.48109184, 0.48109184, 0.48109184, 15, 3, 0.96218368, 39149888, 8589934, 56865430, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', '54dfd489063de4e2', '2026-01-01 09:01:08.647069+09', 'node', 'measured', '0.9', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', 'a334aa1e09f253b9', 'dad1c54398a190d2', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8192, 'jax', 'train', 'rmsprop', 'fp32', true, 'resident', 2, 1, 'cpu', 'ok', 'capped to fit 12 GiB', 32768, true, 966632, 39023804416, 390.33804416, 390.33804416, 390.33804416, 390.33804416, 15, 3, 780.67608832, 534903872, 8796093022, 344057048, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'e5c7cc73f8571b18', '2026-01-01 09:01:11.408421+09', 'node', 'measured', '0.9', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', 'cec647c6bc367e34', 'dad1c54398a190d2', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8192, 'jax', 'train', 'rmsprop', 'fp32', true, 'resident', 2, 1, 'cpu', 'ok', 'at batch 16384, an allocation was refused', NULL, false, 966632, 39023804416, 390.33804416, 390.33804416, 390.33804416, 390.33804416, 15, 3, 780.67608832, 534903872, 8796093022, 344057048, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'e5c7cc73f8571b18', '2026-01-01 09:01:11.408421+09', 'node', 'measured', '0.9', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', 'd3d0fafc3f36a7ce', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 8, false, 966632, 38109184, 0.48109184, 0.48109184, 0.48109184, 0.48109184, 15, 3, 0.96218368, 39149888, 8589934, 51498954, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', '2e6d3f0c04e3bfa3', '2026-01-01 09:01:11.810345+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', '6d090645b572f0e7', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8192, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', 'capped to fit 12 GiB', 32768, true, 966632, 39023804416, 390.33804416, 390.33804416, 390.33804416, 390.33804416, 15, 3, 780.67608832, 534903872, 8796093022, 263518241, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'ab4f02f1fab92c14', '2026-01-01 09:01:13.771698+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', '12bda05a2e82f297', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 256, "input": 2000, "output": 1000}', 8192, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', 'at batch 16384, an allocation was refused', NULL, false, 966632, 39023804416, 390.33804416, 390.33804416, 390.33804416, 390.33804416, 15, 3, 780.67608832, 534903872, 8796093022, 263518241, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'ab4f02f1fab92c14', '2026-01-01 09:01:13.771698+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', '24a86bd45a3b8294', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}', 64, 'torch', 'forward', NULL, 'bf16', false, 'host', 1, 1, 'cpu', 'ok', NULL, 64, false, 6222824, 795869184, 8.05869184, 8.05869184, 8.05869184, 8.05869184, 15, 3, 16.11738368, 13878224, 68719476, 45587360, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', '7cf89fe890f7f1ca', '2026-01-01 09:01:14.203932+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('grid', 'default', 'Test CPU', 'bb6f5099657320f9', 'ad32c72eeb80f77b', 'settled', true, 'f0781a55bf8e663c', 'm.py:f', '{"kind": "wide", "on": true, "rate": 0.5}', 2, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 2, false, 10, 200, 10, 10, 10, 10, 15, 3, 20, NULL, 1048576, NULL, NULL, NULL, NULL, NULL, NULL, '{"matmul": 1.0}', 'cfee08421ecbbf58', '2026-01-01 09:01:14.604332+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '6290bc87be5b76ac', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'autoencoder', '{"size": "small", "stage": "finetune"}', 64, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 64, false, 415310, 119065600, 1.290656, NULL, NULL, 1.290656, 5, 1, 2.581312, 18297392, 42095712, 42095712, NULL, NULL, NULL, NULL, NULL, NULL, '09c721f4b67e84a5', '2026-01-01 09:01:24.168683+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '93c21fd2d9767c33', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'cnn', '{"block": "residual", "blocks": 1, "filters": 16, "image": 200, "output": 1000}', 64, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 64, false, 438744, 22217687040, 222.2768704, NULL, NULL, 222.2768704, 5, 1, 444.5537408, 1395082944, 462450910, 462450910, NULL, NULL, NULL, NULL, NULL, NULL, 'a5cc3bac30029431', '2026-01-01 09:01:25.45779+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', 'e4ad7a8318eaee4c', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'alexnet', '{}', 256, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 256, false, 60965224, 1058716286976, 10587.26286976, NULL, NULL, 10587.26286976, 5, 1, 21174.52573952, 10644249664, 5385340551, 5385340551, NULL, NULL, NULL, NULL, NULL, NULL, '7463aefa8c5509a1', '2026-01-01 09:02:08.206842+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', 'c843bcdf000d9dd5', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}', 64, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 64, false, 6222824, 2125463552, 21.35463552, NULL, NULL, 21.35463552, 5, 1, 42.70927104, 257508416, 143981191, 143981191, NULL, NULL, NULL, NULL, NULL, NULL, '7bed776ecedbe7c5', '2026-01-01 09:02:08.69226+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '0601d517c7f42a91', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'transformer', '{"layers": 2, "width": 256, "heads": 4, "length": 64, "vocab": 8000}', 16, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 16, false, 5729280, 36141268992, 361.51268991999996, NULL, NULL, 361.51268991999996, 5, 1, 723.0253798399999, 758439936, 309961687, 309961687, NULL, NULL, NULL, NULL, NULL, NULL, '69a34533fafa2f70', '2026-01-01 09:02:10.538311+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', 'f188eb57a8804b48', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'rnn', '{"cell": "lstm", "layers": 1, "embedding": 100, "length": 50, "vocab": 512}', 64, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 64, false, 183312, 2519040000, 25.2904, NULL, NULL, 25.2904, 5, 1, 50.5808, 37898880, 78404060, 78404060, NULL, NULL, NULL, NULL, NULL, NULL, 'bb4a3c6eecfc07a0', '2026-01-01 09:02:11.039473+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '594ccbdedb1962de', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'retinanet', '{}', 8, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 8, false, 38176142, 4646168371200, 46461.783712000004, NULL, NULL, 46461.783712000004, 5, 1, 92923.56742400001, 42836894480, 8393327258, 8393327258, NULL, NULL, NULL, NULL, NULL, NULL, '1036327bfbb43bde', '2026-01-01 09:05:17.286608+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', 'c847d996bea444ed', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'densenet', '{}', 32, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 32, false, 7978856, 536606146560, 5366.161465599999, NULL, NULL, 5366.161465599999, 5, 1, 10732.322931199998, 21134742848, 4748411374, 4748411374, NULL, NULL, NULL, NULL, NULL, NULL, 'd7c0e6be9aa6952c', '2026-01-01 09:05:39.151253+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '2e5a71081b4a8a9f', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'pix2pix', '{}', 1, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 1, false, 54413955, 36188454912, 361.98454912, NULL, NULL, 361.98454912, 5, 1, 723.96909824, 2373223032, 980990203, 980990203, NULL, NULL, NULL, NULL, NULL, NULL, 'e8d25d5c4651e8c9', '2026-01-01 09:05:40.999192+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', 'f946324def2ad874', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'chair', '{}', 32, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 32, false, 23100735, 100034871296, 1000.44871296, NULL, NULL, 1000.44871296, 5, 1, 2000.89742592, 1371845208, 593887161, 593887161, NULL, NULL, NULL, NULL, NULL, NULL, 'ef3c880941c1ccd8', '2026-01-01 09:05:45.400987+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '27917bff7794099a', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'squeezenet', '{}', 32, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 32, false, 1248424, 148744310784, 1487.54310784, NULL, NULL, 1487.54310784, 5, 1, 2975.08621568, 4028030656, 1447448808, 1447448808, NULL, NULL, NULL, NULL, NULL, NULL, '7b9b8a15bbf4b01b', '2026-01-01 09:05:51.751159+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', 'd4d031ebd967375c', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'overfeat', '{}', 32, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 32, false, 145920872, 530875416576, 5308.85416576, NULL, NULL, 5308.85416576, 5, 1, 10617.70833152, 6646194368, 3170458611, 3170458611, NULL, NULL, NULL, NULL, NULL, NULL, '144d1029e06cbd50', '2026-01-01 09:06:13.386576+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '34983b96f2d57483', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'lenet', '{}', 64, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 64, false, 431080, 843648000, 8.53648, NULL, NULL, 8.53648, 5, 1, 17.07296, 46883392, 53817100, 53817100, NULL, NULL, NULL, NULL, NULL, NULL, 'ab17c37c06387a2a', '2026-01-01 09:06:13.820722+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '361d25a5d43b0acf', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'imdb_lstm', '{"length": 71}', 16, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 16, false, 1411842, 893411328, 9.034113279999998, NULL, NULL, 9.034113279999998, 5, 1, 18.068226559999996, 44628432, 71739438, 71739438, NULL, NULL, NULL, NULL, NULL, NULL, 'cd8448355cd3784b', '2026-01-01 09:06:14.256858+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '5d3a2f288c22f864', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'deep_speech', '{"length": 100}', 16, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 16, false, 26247197, 248637030400, 2486.470304, NULL, NULL, 2486.470304, 5, 1, 4972.940608, 1610431880, 602485677, 602485677, NULL, NULL, NULL, NULL, NULL, NULL, 'bd507951c5242cff', '2026-01-01 09:06:24.602739+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '8be017c8480b7dbd', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'nin', '{}', 32, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 32, false, 7595176, 205604720640, 2056.1472064000004, NULL, NULL, 2056.1472064000004, 5, 1, 4112.294412800001, 1779790528, 582034849, 582034849, NULL, NULL, NULL, NULL, NULL, NULL, 'c211b62051f3298d', '2026-01-01 09:06:33.227328+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '92070052e50e83a3', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'mobilenet', '{}', 32, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 32, false, 4231976, 108504514560, 1085.1451456, NULL, NULL, 1085.1451456, 5, 1, 2170.2902912, 7954422848, 1724223828, 1724223828, NULL, NULL, NULL, NULL, NULL, NULL, '44f93e7db19b57ff', '2026-01-01 09:06:37.967909+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '79b131ee679f062c', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'resnet50', '{}', 32, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 32, false, 25557032, 777570484224, 7775.80484224, NULL, NULL, 7775.80484224, 5, 1, 15551.60968448, 18307112000, 3530707448, 3530707448, NULL, NULL, NULL, NULL, NULL, NULL, '095e0006df55cdb5', '2026-01-01 09:07:09.471128+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('defaults', 'default', 'Test GPU', '4c51e7fcd3223354', '75e3e1b33397656d', 'settled', true, 'f0781a55bf8e663c', 'vgg16', '{}', 32, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', NULL, 1, 'gpu', 'ok', NULL, 32, false, 138357544, 2964741685248, 29647.51685248, NULL, NULL, 29647.51685248, 5, 1, 59295.03370496, 17178597952, 6839483220, 6839483220, NULL, NULL, NULL, NULL, NULL, NULL, 'eaf84da77c8ffbff', '2026-01-01 09:09:08.461195+09', 'node', 'measured', '2.0', '1.0');
INSERT INTO public.answers VALUES ('search', 'default', 'Test CPU', 'ba509bf7d6e0bc13', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 32, "input": 2000, "output": 1000}', 64, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 64, false, 100200, 29851648, 0.39851648, NULL, NULL, 0.39851647999999995, 5, 1, 0.79703296, 6508608, 36851540, 36851540, NULL, NULL, NULL, NULL, NULL, NULL, '2eff25f094b24984', '2026-01-01 09:09:08.862789+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('search', 'default', 'Test CPU', 'eb04ecf02e1d859a', 'ce8622054fc518aa', 'settled', true, 'f0781a55bf8e663c', 'fc', '{"layers": 4, "nodes": 16, "input": 2000, "output": 1000}', 64, 'torch', 'train', 'rmsprop', 'fp32', false, 'resident', 2, 1, 'cpu', 'ok', NULL, 64, false, 49832, 14630912, 0.24630912000000002, NULL, NULL, 0.24630912000000002, 5, 1, 0.49261824000000004, 4395584, 35882304, 35882304, NULL, NULL, NULL, NULL, NULL, NULL, '0c1513942d46feac', '2026-01-01 09:09:09.263775+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('offload', 'default', 'Test CPU', '1bfa41a8ae636dcf', 'a5f8fbe0e161622a', 'settled', true, 'f0781a55bf8e663c', 'lenet', '{"minimize": "latency", "max_latency_ms": null, "max_energy_mj": null, "max_cloud_ms": null, "compression": "none", "update_fraction": null, "split": null, "network": "bus", "cloud_device": "Test CPU", "mobile_speed": 1, "cloud_speed": 10.0, "mobile_only_latency_ms": 1001.0, "mobile_only_energy_mj": 2002.0, "cloud_only_latency_ms": 3250.0855555555554, "cloud_only_energy_mj": 19899.470427377775, "latency_ms": 52.28555555555558, "energy_mj": 12275.635325377778, "cloud_ms": 50.0, "latency_p95_ms": 52.63555555555582, "fixed_split_loss": 0.0, "pattern": "mobile>cloud", "partition_points": "head", "energy_source": "modelled", "placement": "{\"conv0\": \"mobile\", \"head\": \"cloud\"}", "verified_latency_ms": 550.0}', 1, 'torch', 'forward', NULL, 'fp32', false, 'resident', NULL, 1, 'cpu', 'ok', 'cloud times are divided by 10', 1, false, 431080, 4586000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1878696, NULL, 21316898, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:09:10.465525+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('offload', 'default', 'Test CPU', '2b821b9f61818e7e', 'a5f8fbe0e161622a', 'settled', true, 'f0781a55bf8e663c', 'lenet', '{"minimize": "energy", "max_latency_ms": null, "max_energy_mj": null, "max_cloud_ms": null, "compression": "none", "update_fraction": null, "split": null, "network": "bus", "cloud_device": "Test CPU", "mobile_speed": 1, "cloud_speed": 10.0, "mobile_only_latency_ms": 1001.0, "mobile_only_energy_mj": 2002.0, "cloud_only_latency_ms": 3250.0855555555554, "cloud_only_energy_mj": 19899.470427377775, "latency_ms": 1001.0, "energy_mj": 2002.0, "cloud_ms": 0.0, "latency_p95_ms": 1001.0, "fixed_split_loss": 0.0, "pattern": "mobile", "partition_points": null, "energy_source": "modelled", "placement": "{\"conv0\": \"mobile\", \"head\": \"mobile\"}", "verified_latency_ms": 550.0}', 1, 'torch', 'forward', NULL, 'fp32', false, 'resident', NULL, 1, 'cpu', 'ok', 'cloud times are divided by 10', 1, false, 431080, 4586000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1878696, NULL, 21316898, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:09:10.866108+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('offload', 'default', 'Test CPU', 'aafee86ea1e69962', 'a5f8fbe0e161622a', 'settled', true, 'f0781a55bf8e663c', 'lenet', '{"minimize": "latency", "max_latency_ms": null, "max_energy_mj": null, "max_cloud_ms": null, "compression": "none", "update_fraction": null, "split": null, "network": "wifi", "cloud_device": "Test CPU", "mobile_speed": 1, "cloud_speed": 10.0, "mobile_only_latency_ms": 1001.0, "mobile_only_energy_mj": 2002.0, "cloud_only_latency_ms": 473.78463491642594, "cloud_only_energy_mj": 2321.7012267949963, "latency_ms": 51.17531288252761, "energy_mj": 2.9732792695726173, "cloud_ms": 50.0, "fixed_split_loss": null, "pattern": "mobile>cloud", "partition_points": "head", "energy_source": "modelled", "placement": "{\"conv0\": \"mobile\", \"head\": \"cloud\"}", "verified_latency_ms": 550.0}', 1, 'torch', 'forward', NULL, 'fp32', false, 'resident', NULL, 1, 'cpu', 'ok', 'cloud times are divided by 10', 1, false, 431080, 4586000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1878696, NULL, 21316898, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:09:11.266692+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('offload', 'default', 'Test CPU', '696241c23288f942', 'a5f8fbe0e161622a', 'settled', true, 'f0781a55bf8e663c', 'lenet', '{"minimize": "energy", "max_latency_ms": null, "max_energy_mj": null, "max_cloud_ms": null, "compression": "none", "update_fraction": null, "split": null, "network": "wifi", "cloud_device": "Test CPU", "mobile_speed": 1, "cloud_speed": 10.0, "mobile_only_latency_ms": 1001.0, "mobile_only_energy_mj": 2002.0, "cloud_only_latency_ms": 473.78463491642594, "cloud_only_energy_mj": 2321.7012267949963, "latency_ms": 51.17531288252761, "energy_mj": 2.9732792695726173, "cloud_ms": 50.0, "fixed_split_loss": null, "pattern": "mobile>cloud", "partition_points": "head", "energy_source": "modelled", "placement": "{\"conv0\": \"mobile\", \"head\": \"cloud\"}", "verified_latency_ms": 550.0}', 1, 'torch', 'forward', NULL, 'fp32', false, 'resident', NULL, 1, 'cpu', 'ok', 'cloud times are divided by 10', 1, false, 431080, 4586000, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1878696, NULL, 21316898, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:09:11.266692+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('offload', 'default', 'Test CPU', 'd82d471790b67656', 'a5f8fbe0e161622a', 'settled', true, 'f0781a55bf8e663c', 'alexnet', '{"minimize": "latency", "max_latency_ms": null, "max_energy_mj": null, "max_cloud_ms": null, "compression": "none", "update_fraction": null, "split": null, "network": "bus", "cloud_device": "Test CPU", "mobile_speed": 1, "cloud_speed": 10.0, "mobile_only_latency_ms": 1001.0, "mobile_only_energy_mj": 2002.0, "cloud_only_latency_ms": 3250.0855555555554, "cloud_only_energy_mj": 19899.470427377775, "latency_ms": 52.28555555555558, "energy_mj": 12275.635325377778, "cloud_ms": 50.0, "latency_p95_ms": 52.63555555555582, "fixed_split_loss": 0.0, "pattern": "mobile>cloud", "partition_points": "head", "energy_source": "modelled", "placement": "{\"conv0\": \"mobile\", \"head\": \"cloud\"}", "verified_latency_ms": 550.0}', 1, 'torch', 'forward', NULL, 'fp32', false, 'resident', NULL, 1, 'cpu', 'ok', 'cloud times are divided by 10', 1, false, 60965224, 1448813632, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 254545324, NULL, 272630212, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:09:12.64175+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('offload', 'default', 'Test CPU', '56ba7627d0465e5d', 'a5f8fbe0e161622a', 'settled', true, 'f0781a55bf8e663c', 'alexnet', '{"minimize": "energy", "max_latency_ms": null, "max_energy_mj": null, "max_cloud_ms": null, "compression": "none", "update_fraction": null, "split": null, "network": "bus", "cloud_device": "Test CPU", "mobile_speed": 1, "cloud_speed": 10.0, "mobile_only_latency_ms": 1001.0, "mobile_only_energy_mj": 2002.0, "cloud_only_latency_ms": 3250.0855555555554, "cloud_only_energy_mj": 19899.470427377775, "latency_ms": 1001.0, "energy_mj": 2002.0, "cloud_ms": 0.0, "latency_p95_ms": 1001.0, "fixed_split_loss": 0.0, "pattern": "mobile", "partition_points": null, "energy_source": "modelled", "placement": "{\"conv0\": \"mobile\", \"head\": \"mobile\"}", "verified_latency_ms": 550.0}', 1, 'torch', 'forward', NULL, 'fp32', false, 'resident', NULL, 1, 'cpu', 'ok', 'cloud times are divided by 10', 1, false, 60965224, 1448813632, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 254545324, NULL, 272630212, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:09:13.100102+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('offload', 'default', 'Test CPU', 'f28ba82d794806bb', 'a5f8fbe0e161622a', 'settled', true, 'f0781a55bf8e663c', 'alexnet', '{"minimize": "latency", "max_latency_ms": null, "max_energy_mj": null, "max_cloud_ms": null, "compression": "none", "update_fraction": null, "split": null, "network": "wifi", "cloud_device": "Test CPU", "mobile_speed": 1, "cloud_speed": 10.0, "mobile_only_latency_ms": 1001.0, "mobile_only_energy_mj": 2002.0, "cloud_only_latency_ms": 473.78463491642594, "cloud_only_energy_mj": 2321.7012267949963, "latency_ms": 51.17531288252761, "energy_mj": 2.9732792695726173, "cloud_ms": 50.0, "fixed_split_loss": null, "pattern": "mobile>cloud", "partition_points": "head", "energy_source": "modelled", "placement": "{\"conv0\": \"mobile\", \"head\": \"cloud\"}", "verified_latency_ms": 550.0}', 1, 'torch', 'forward', NULL, 'fp32', false, 'resident', NULL, 1, 'cpu', 'ok', 'cloud times are divided by 10', 1, false, 60965224, 1448813632, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 254545324, NULL, 272630212, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:09:13.558455+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.answers VALUES ('offload', 'default', 'Test CPU', '1bb6255d09d7c010', 'a5f8fbe0e161622a', 'settled', true, 'f0781a55bf8e663c', 'alexnet', '{"minimize": "energy", "max_latency_ms": null, "max_energy_mj": null, "max_cloud_ms": null, "compression": "none", "update_fraction": null, "split": null, "network": "wifi", "cloud_device": "Test CPU", "mobile_speed": 1, "cloud_speed": 10.0, "mobile_only_latency_ms": 1001.0, "mobile_only_energy_mj": 2002.0, "cloud_only_latency_ms": 473.78463491642594, "cloud_only_energy_mj": 2321.7012267949963, "latency_ms": 51.17531288252761, "energy_mj": 2.9732792695726173, "cloud_ms": 50.0, "fixed_split_loss": null, "pattern": "mobile>cloud", "partition_points": "head", "energy_source": "modelled", "placement": "{\"conv0\": \"mobile\", \"head\": \"cloud\"}", "verified_latency_ms": 550.0}', 1, 'torch', 'forward', NULL, 'fp32', false, 'resident', NULL, 1, 'cpu', 'ok', 'cloud times are divided by 10', 1, false, 60965224, 1448813632, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 254545324, NULL, 272630212, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2026-01-01 09:09:13.558455+09', 'node', 'measured', '2.0', NULL);
INSERT INTO public.environments VALUES ('ce8622054fc518aa', 'Test CPU', 'cpu', 2, 17179869184, 'torch', '["2.0"]', NULL, NULL, NULL, 1);
INSERT INTO public.environments VALUES ('dad1c54398a190d2', 'Test CPU', 'cpu', 2, 17179869184, 'jax', '["0.9", "0.9"]', NULL, NULL, NULL, 1);
INSERT INTO public.environments VALUES ('ad32c72eeb80f77b', 'Test CPU', 'cpu', 2, 17179869184, 'torch', '["2.0"]', NULL, '2027a0ad87445209', NULL, 1);
INSERT INTO public.environments VALUES ('75e3e1b33397656d', 'Test GPU', 'gpu', 2, 85899345920, 'torch', '["2.0"]', '1.0', NULL, 'Test CPU, limited to 700 W', 1);
INSERT INTO public.environments VALUES ('231f5f5b347966c5', 'Test GPU', 'gpu', 2, 85899345920, 'jax', '["0.9", "0.9"]', '1.0', NULL, 'Test CPU, limited to 700 W', 1);
INSERT INTO public.imported VALUES ('theirs', 'default', 'Made-up TPU', 'dff16f424d0af844', '', true, '{"layers": 4, "nodes": 1024, "input": 2000, "output": 200}', 'fc', 'tensorflow', 'train', 'rmsprop', 'fp32', 'resident', NULL, 'ok', NULL, NULL, NULL, NULL, '5a7134c807db4878', NULL, 'imported', NULL, NULL, 512, NULL, 1, 512, 5402824, 14487126016, NULL, NULL, 279961408, NULL, NULL, 2.9, NULL, NULL, NULL, NULL, 176551.72413793104, NULL, 4995560695172.414, NULL, NULL, NULL, NULL, NULL, false, false, NULL);
INSERT INTO public.model_axes VALUES ('grid', 'layers', 0, '["int"]');
INSERT INTO public.model_axes VALUES ('grid', 'nodes', 1, '["int"]');
INSERT INTO public.model_axes VALUES ('grid', 'input', 2, '["int"]');
INSERT INTO public.model_axes VALUES ('grid', 'output', 3, '["int"]');
INSERT INTO public.model_axes VALUES ('grid', 'kind', 4, '["str"]');
INSERT INTO public.model_axes VALUES ('grid', 'on', 5, '["bool"]');
INSERT INTO public.model_axes VALUES ('grid', 'rate', 6, '["float"]');
INSERT INTO public.model_axes VALUES ('defaults', 'layers', 0, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'nodes', 1, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'input', 2, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'output', 3, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'block', 7, '["str"]');
INSERT INTO public.model_axes VALUES ('defaults', 'blocks', 8, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'filters', 9, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'image', 10, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'cell', 11, '["str"]');
INSERT INTO public.model_axes VALUES ('defaults', 'embedding', 12, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'length', 13, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'vocab', 14, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'width', 15, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'heads', 16, '["int"]');
INSERT INTO public.model_axes VALUES ('defaults', 'size', 17, '["str"]');
INSERT INTO public.model_axes VALUES ('defaults', 'stage', 18, '["str"]');
INSERT INTO public.model_axes VALUES ('search', 'layers', 0, '["int"]');
INSERT INTO public.model_axes VALUES ('search', 'nodes', 1, '["int"]');
INSERT INTO public.model_axes VALUES ('search', 'input', 2, '["int"]');
INSERT INTO public.model_axes VALUES ('search', 'output', 3, '["int"]');
INSERT INTO public.model_axes VALUES ('offload', 'network', 19, '["str"]');
INSERT INTO public.model_axes VALUES ('offload', 'minimize', 20, '["str"]');
INSERT INTO public.model_axes VALUES ('offload', 'max_latency_ms', 21, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'max_energy_mj', 22, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'max_cloud_ms', 23, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'update_fraction', 24, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'compression', 25, '["str"]');
INSERT INTO public.model_axes VALUES ('offload', 'split', 26, '["str"]');
INSERT INTO public.model_axes VALUES ('offload', 'pattern', 27, '["str"]');
INSERT INTO public.model_axes VALUES ('offload', 'partition_points', 28, '["str"]');
INSERT INTO public.model_axes VALUES ('offload', 'latency_ms', 29, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'energy_mj', 30, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'cloud_ms', 31, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'verified_latency_ms', 32, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'latency_p95_ms', 33, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'fixed_split_loss', 34, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'mobile_only_latency_ms', 35, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'cloud_only_latency_ms', 36, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'mobile_only_energy_mj', 37, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'cloud_only_energy_mj', 38, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'mobile_speed', 39, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'cloud_speed', 40, '["float"]');
INSERT INTO public.model_axes VALUES ('offload', 'energy_source', 41, '["str"]');
INSERT INTO public.model_axes VALUES ('offload', 'cloud_device', 42, '["str"]');
INSERT INTO public.model_axes VALUES ('offload', 'placement', 43, '["str"]');
INSERT INTO public.model_axes VALUES ('theirs', 'layers', 0, '["int"]');
INSERT INTO public.model_axes VALUES ('theirs', 'nodes', 1, '["int"]');
INSERT INTO public.model_axes VALUES ('theirs', 'input', 2, '["int"]');
INSERT INTO public.model_axes VALUES ('theirs', 'output', 3, '["int"]');
INSERT INTO public.peaks VALUES ('3085f94eda70cdcb', 2, 'fp32', 100000000000, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:01+09', 1);
INSERT INTO public.peaks VALUES ('f83ebfbde5434e54', 1, 'bf16', 100000000000, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:02+09', 1);
INSERT INTO public.peaks VALUES ('a0bbdf14e0827212', 2, 'fp32', 100000000000, NULL, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:03+09', 1);
INSERT INTO public.peaks VALUES ('baa97bbb2fe7f796', 1, 'bf16', 100000000000, NULL, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:04+09', 1);
INSERT INTO public.peaks VALUES ('21773abea3d0a514', 2, 'fp32', 100000000000, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:00:41.88176+09', 1);
INSERT INTO public.peaks VALUES ('f1bf011b0e13db3b', 1, 'bf16', 100000000000, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:00:42.88176+09', 1);
INSERT INTO public.peaks VALUES ('3787923f618e1cfb', 2, 'fp32', 100000000000, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:00:43.88176+09', 1);
INSERT INTO public.peaks VALUES ('77ca8fc2a8c53979', 1, 'bf16', 100000000000, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:00:44.88176+09', 1);
INSERT INTO public.peaks VALUES ('473c877e1785eebf', 0, 'fp32', 100000000000, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:01:22.76352+09', 1);
INSERT INTO public.peaks VALUES ('c926099f4405bfdd', 0, 'fp32', 100000000000, NULL, 'Test GPU', '231f5f5b347966c5', 'default', 'node', '2026-01-01 09:01:23.76352+09', 1);
INSERT INTO public.prices VALUES ('grid', 'Test CPU', 2);
INSERT INTO public.profiles VALUES ('6901ec6464c9503a', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:34.924497+09', 1.20192436736);
INSERT INTO public.profiles VALUES ('03f67b26075b143b', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:37.685849+09', 2.76135217664);
INSERT INTO public.profiles VALUES ('4655fe06956104f5', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:38.087773+09', 0.40192436736000003);
INSERT INTO public.profiles VALUES ('ffaa9aec83310e5f', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:40.049125+09', 1.9613521766400002);
INSERT INTO public.profiles VALUES ('16f9a3e6324da002', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "forward", "optimizer": null, "precision": "bf16", "compile": false, "infeed": "host", "threads": 1, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:40.48136+09', 0.43223476736);
INSERT INTO public.profiles VALUES ('ed470bf4bf4447fb', '{"model": "m.py:f", "model_axes": {"kind": "wide", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'ad32c72eeb80f77b', 'before', 'node', '2026-01-01 09:00:40.88176+09', 0.40040000000000003);
INSERT INTO public.profiles VALUES ('341edb22cc5b86dd', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:01:15.806257+09', 1.20192436736);
INSERT INTO public.profiles VALUES ('30fb9dfaed9da9fa', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:01:18.567609+09', 2.76135217664);
INSERT INTO public.profiles VALUES ('f7d8e34d85b4fdfa', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:18.969533+09', 0.40192436736000003);
INSERT INTO public.profiles VALUES ('535d95efa42d75e2', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:20.930885+09', 1.9613521766400002);
INSERT INTO public.profiles VALUES ('08b2585c34a2e418', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "forward", "optimizer": null, "precision": "bf16", "compile": false, "infeed": "host", "threads": 1, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:21.36312+09', 0.43223476736);
INSERT INTO public.profiles VALUES ('209df9fea6f78969', '{"model": "m.py:f", "model_axes": {"kind": "wide", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', '{"matmul": 1.0}', 'Test CPU', 'ad32c72eeb80f77b', 'default', 'node', '2026-01-01 09:01:21.76352+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('f05f93c13ba3f09e', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:05.201924+09', 1.20192436736);
INSERT INTO public.rounds VALUES ('e806e66f935c65af', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:07.963277+09', 2.76135217664);
INSERT INTO public.rounds VALUES ('b825cd9d59843ea8', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:12.687505+09', 0.40192436736000003);
INSERT INTO public.rounds VALUES ('fa3c72a0fa8a4b3a', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:14.648857+09', 1.9613521766400002);
INSERT INTO public.rounds VALUES ('dcf32be96df378fb', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "forward", "optimizer": null, "precision": "bf16", "compile": false, "infeed": "host", "threads": 1, "chips": 1}', 1, '[0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184]', 1, 'precision', 0.01611738368, 68719476, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:19.003797+09', 0.43223476736);
INSERT INTO public.rounds VALUES ('5523f017054c288e', 0, '{"model": "m.py:f", "model_axes": {"kind": "wide", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ad32c72eeb80f77b', 'before', 'node', '2026-01-01 09:00:19.404197+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('f05f93c13ba3f09e', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:20.606121+09', 1.20192436736);
INSERT INTO public.rounds VALUES ('e806e66f935c65af', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:23.367473+09', 2.76135217664);
INSERT INTO public.rounds VALUES ('b825cd9d59843ea8', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:23.769397+09', 0.40192436736000003);
INSERT INTO public.rounds VALUES ('fa3c72a0fa8a4b3a', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:25.73075+09', 1.9613521766400002);
INSERT INTO public.rounds VALUES ('dcf32be96df378fb', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "forward", "optimizer": null, "precision": "bf16", "compile": false, "infeed": "host", "threads": 1, "chips": 1}', 1, '[0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184]', 1, 'precision', 0.01611738368, 68719476, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:26.162984+09', 0.43223476736);
INSERT INTO public.rounds VALUES ('5523f017054c288e', 1, '{"model": "m.py:f", "model_axes": {"kind": "wide", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ad32c72eeb80f77b', 'before', 'node', '2026-01-01 09:00:26.563384+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('f05f93c13ba3f09e', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:27.765309+09', 1.20192436736);
INSERT INTO public.rounds VALUES ('e806e66f935c65af', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:30.526661+09', 2.76135217664);
INSERT INTO public.rounds VALUES ('b825cd9d59843ea8', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:30.928585+09', 0.40192436736000003);
INSERT INTO public.rounds VALUES ('fa3c72a0fa8a4b3a', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:32.889938+09', 1.9613521766400002);
INSERT INTO public.rounds VALUES ('dcf32be96df378fb', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "forward", "optimizer": null, "precision": "bf16", "compile": false, "infeed": "host", "threads": 1, "chips": 1}', 1, '[0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184]', 1, 'precision', 0.01611738368, 68719476, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:33.322172+09', 0.43223476736);
INSERT INTO public.rounds VALUES ('5523f017054c288e', 2, '{"model": "m.py:f", "model_axes": {"kind": "wide", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ad32c72eeb80f77b', 'before', 'node', '2026-01-01 09:00:33.722572+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('b10cf9eaf3fe5713', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:00:46.083684+09', 1.20192436736);
INSERT INTO public.rounds VALUES ('6af159b0b49a1557', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:00:48.845037+09', 2.76135217664);
INSERT INTO public.rounds VALUES ('5253aa740b7f903e', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:00:53.569265+09', 0.40192436736000003);
INSERT INTO public.rounds VALUES ('ac0b2a39265e843f', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:00:55.530618+09', 1.9613521766400002);
INSERT INTO public.rounds VALUES ('69693c65378f5b66', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "forward", "optimizer": null, "precision": "bf16", "compile": false, "infeed": "host", "threads": 1, "chips": 1}', 1, '[0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184]', 1, 'precision', 0.01611738368, 68719476, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:00:59.885557+09', 0.43223476736);
INSERT INTO public.rounds VALUES ('367767fe7bf2191d', 0, '{"model": "m.py:f", "model_axes": {"kind": "wide", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ad32c72eeb80f77b', 'default', 'node', '2026-01-01 09:01:00.285957+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('b10cf9eaf3fe5713', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:01:01.487881+09', 1.20192436736);
INSERT INTO public.rounds VALUES ('6af159b0b49a1557', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:01:04.249233+09', 2.76135217664);
INSERT INTO public.rounds VALUES ('5253aa740b7f903e', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:04.651158+09', 0.40192436736000003);
INSERT INTO public.rounds VALUES ('ac0b2a39265e843f', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:06.61251+09', 1.9613521766400002);
INSERT INTO public.rounds VALUES ('69693c65378f5b66', 1, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "forward", "optimizer": null, "precision": "bf16", "compile": false, "infeed": "host", "threads": 1, "chips": 1}', 1, '[0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184]', 1, 'precision', 0.01611738368, 68719476, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:07.044745+09', 0.43223476736);
INSERT INTO public.rounds VALUES ('367767fe7bf2191d', 1, '{"model": "m.py:f", "model_axes": {"kind": "wide", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ad32c72eeb80f77b', 'default', 'node', '2026-01-01 09:01:07.445145+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('b10cf9eaf3fe5713', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:01:08.647069+09', 1.20192436736);
INSERT INTO public.rounds VALUES ('6af159b0b49a1557', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:01:11.408421+09', 2.76135217664);
INSERT INTO public.rounds VALUES ('5253aa740b7f903e', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184, 0.00048109184]', 1, 'precision', 0.00096218368, 8589934, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:11.810345+09', 0.40192436736000003);
INSERT INTO public.rounds VALUES ('ac0b2a39265e843f', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 8192, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416, 0.39033804416]', 1, 'precision', 0.78067608832, 8796093022, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:13.771698+09', 1.9613521766400002);
INSERT INTO public.rounds VALUES ('69693c65378f5b66', 2, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "forward", "optimizer": null, "precision": "bf16", "compile": false, "infeed": "host", "threads": 1, "chips": 1}', 1, '[0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184, 0.00805869184]', 1, 'precision', 0.01611738368, 68719476, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:01:14.203932+09', 0.43223476736);
INSERT INTO public.rounds VALUES ('367767fe7bf2191d', 2, '{"model": "m.py:f", "model_axes": {"kind": "wide", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.01, 0.01, 0.01, 0.01, 0.01]', 1, 'precision', 0.02, 1048576, NULL, '[10, 200, null, null]', NULL, NULL, 'Test CPU', 'ad32c72eeb80f77b', 'default', 'node', '2026-01-01 09:01:14.604332+09', 0.40040000000000003);
INSERT INTO public.rounds VALUES ('14f595c76a2802c2', 0, '{"model": "autoencoder", "model_axes": {"size": "small", "stage": "finetune"}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[0.001290656, 0.001290656, 0.001290656, 0.001290656, 0.001290656]', 1, 'precision', 0.002581312, 42095712, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:01:24.168683+09', 0.405162624);
INSERT INTO public.rounds VALUES ('e8003eb00c268849', 0, '{"model": "cnn", "model_axes": {"block": "residual", "blocks": 1, "filters": 16, "image": 200, "output": 1000}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[0.2222768704, 0.2222768704, 0.2222768704, 0.2222768704, 0.2222768704]', 1, 'precision', 0.4445537408, 462450910, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:01:25.45779+09', 1.2891074815999999);
INSERT INTO public.rounds VALUES ('cc23bec8b8a6296a', 0, '{"model": "alexnet", "model_axes": {}, "batch": 256, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[10.58726286976, 10.58726286976, 10.58726286976, 10.58726286976, 10.58726286976]', 1, 'precision', 21.17452573952, 5385340551, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:02:08.206842+09', 42.74905147904);
INSERT INTO public.rounds VALUES ('04ece5e074d679f0', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 1024, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[0.021354635519999998, 0.021354635519999998, 0.021354635519999998, 0.021354635519999998, 0.021354635519999998]', 1, 'precision', 0.042709271039999996, 143981191, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:02:08.69226+09', 0.48541854208);
INSERT INTO public.rounds VALUES ('69def40b187cb746', 0, '{"model": "transformer", "model_axes": {"layers": 2, "width": 256, "heads": 4, "length": 64, "vocab": 8000}, "batch": 16, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[0.36151268991999996, 0.36151268991999996, 0.36151268991999996, 0.36151268991999996, 0.36151268991999996]', 1, 'precision', 0.7230253798399999, 309961687, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:02:10.538311+09', 1.8460507596799998);
INSERT INTO public.rounds VALUES ('536b7e3eb41b45bc', 0, '{"model": "rnn", "model_axes": {"cell": "lstm", "layers": 1, "embedding": 100, "length": 50, "vocab": 512}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[0.0252904, 0.0252904, 0.0252904, 0.0252904, 0.0252904]', 1, 'precision', 0.0505808, 78404060, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:02:11.039473+09', 0.5011616);
INSERT INTO public.rounds VALUES ('a35ed9f42516a849', 0, '{"model": "retinanet", "model_axes": {}, "batch": 8, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[46.461783712000006, 46.461783712000006, 46.461783712000006, 46.461783712000006, 46.461783712000006]', 1, 'precision', 92.92356742400001, 8393327258, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:05:17.286608+09', 186.24713484800003);
INSERT INTO public.rounds VALUES ('93c7301749de846d', 0, '{"model": "densenet", "model_axes": {}, "batch": 32, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[5.366161465599999, 5.366161465599999, 5.366161465599999, 5.366161465599999, 5.366161465599999]', 1, 'precision', 10.732322931199999, 4748411374, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:05:39.151253+09', 21.864645862399996);
INSERT INTO public.rounds VALUES ('4760a9cd9c0475ca', 0, '{"model": "pix2pix", "model_axes": {}, "batch": 1, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[0.36198454912, 0.36198454912, 0.36198454912, 0.36198454912, 0.36198454912]', 1, 'precision', 0.72396909824, 980990203, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:05:40.999192+09', 1.84793819648);
INSERT INTO public.rounds VALUES ('6a0b7811634e0499', 0, '{"model": "chair", "model_axes": {}, "batch": 32, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[1.00044871296, 1.00044871296, 1.00044871296, 1.00044871296, 1.00044871296]', 1, 'precision', 2.00089742592, 593887161, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:05:45.400987+09', 4.40179485184);
INSERT INTO public.rounds VALUES ('b6188fe3d5d4d763', 0, '{"model": "squeezenet", "model_axes": {}, "batch": 32, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[1.4875431078399999, 1.4875431078399999, 1.4875431078399999, 1.4875431078399999, 1.4875431078399999]', 1, 'precision', 2.9750862156799998, 1447448808, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:05:51.751159+09', 6.35017243136);
INSERT INTO public.rounds VALUES ('db54a0f2b7fda11e', 0, '{"model": "overfeat", "model_axes": {}, "batch": 32, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[5.30885416576, 5.30885416576, 5.30885416576, 5.30885416576, 5.30885416576]', 1, 'precision', 10.61770833152, 3170458611, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:06:13.386576+09', 21.635416663039997);
INSERT INTO public.rounds VALUES ('d4a59e8b10f6723a', 0, '{"model": "lenet", "model_axes": {}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[0.008536479999999999, 0.008536479999999999, 0.008536479999999999, 0.008536479999999999, 0.008536479999999999]', 1, 'precision', 0.017072959999999998, 53817100, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:06:13.820722+09', 0.43414592);
INSERT INTO public.rounds VALUES ('c049b2f5362b98d1', 0, '{"model": "imdb_lstm", "model_axes": {"length": 71}, "batch": 16, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[0.009034113279999999, 0.009034113279999999, 0.009034113279999999, 0.009034113279999999, 0.009034113279999999]', 1, 'precision', 0.018068226559999997, 71739438, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:06:14.256858+09', 0.43613645312000004);
INSERT INTO public.rounds VALUES ('77161325a8bacdd1', 0, '{"model": "deep_speech", "model_axes": {"length": 100}, "batch": 16, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[2.486470304, 2.486470304, 2.486470304, 2.486470304, 2.486470304]', 1, 'precision', 4.972940608, 602485677, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:06:24.602739+09', 10.345881216);
INSERT INTO public.rounds VALUES ('ee6dad1c3e6dfebd', 0, '{"model": "nin", "model_axes": {}, "batch": 32, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[2.0561472064000004, 2.0561472064000004, 2.0561472064000004, 2.0561472064000004, 2.0561472064000004]', 1, 'precision', 4.112294412800001, 582034849, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:06:33.227328+09', 8.624588825600002);
INSERT INTO public.rounds VALUES ('6422767b60640fa6', 0, '{"model": "mobilenet", "model_axes": {}, "batch": 32, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[1.0851451456, 1.0851451456, 1.0851451456, 1.0851451456, 1.0851451456]', 1, 'precision', 2.1702902912, 1724223828, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:06:37.967909+09', 4.740580582400001);
INSERT INTO public.rounds VALUES ('d66fd656fb456b0c', 0, '{"model": "resnet50", "model_axes": {}, "batch": 32, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[7.7758048422399995, 7.7758048422399995, 7.7758048422399995, 7.7758048422399995, 7.7758048422399995]', 1, 'precision', 15.551609684479999, 3530707448, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:07:09.471128+09', 31.503219368959996);
INSERT INTO public.rounds VALUES ('288445225c01daf4', 0, '{"model": "vgg16", "model_axes": {}, "batch": 32, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": null, "chips": 1}', 1, '[29.64751685248, 29.64751685248, 29.64751685248, 29.64751685248, 29.64751685248]', 1, 'precision', 59.29503370496, 6839483220, NULL, 'null', NULL, NULL, 'Test GPU', '75e3e1b33397656d', 'default', 'node', '2026-01-01 09:09:08.461195+09', 118.99006740992);
INSERT INTO public.rounds VALUES ('e563d0d1cf4ef6f8', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 32, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00039851648, 0.00039851648, 0.00039851648, 0.00039851648, 0.00039851648]', 1, 'precision', 0.00079703296, 36851540, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:08.862789+09', 0.40159406592);
INSERT INTO public.rounds VALUES ('5a6d080436dbf781', 0, '{"model": "fc", "model_axes": {"layers": 4, "nodes": 16, "input": 2000, "output": 1000}, "batch": 64, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 1, '[0.00024630912, 0.00024630912, 0.00024630912, 0.00024630912, 0.00024630912]', 1, 'precision', 0.00049261824, 35882304, NULL, 'null', NULL, NULL, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:09.263775+09', 0.40098523648);
INSERT INTO public.setbacks VALUES ('8f91b71771b9f068', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 16384, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 'out_of_memory', 'an allocation was refused', 12884901888, 30, 300, 'Test CPU', 'dad1c54398a190d2', 'before', 'node', '2026-01-01 09:00:12.285581+09', 4.32230435328);
INSERT INTO public.setbacks VALUES ('b8a5eb13abd53d74', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 16384, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 'out_of_memory', 'an allocation was refused', 12884901888, 30, 300, 'Test CPU', 'ce8622054fc518aa', 'before', 'node', '2026-01-01 09:00:18.171162+09', 3.52230435328);
INSERT INTO public.setbacks VALUES ('7bbcb78714c5ccba', '{"model": "m.py:f", "model_axes": {"kind": "broken", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 'error', 'm.py:1: ValueError', 12884901888, 30, 300, 'Test CPU', 'ad32c72eeb80f77b', 'before', 'node', '2026-01-01 09:00:18.571562+09', 0.40040000000000003);
INSERT INTO public.setbacks VALUES ('9598d604d31756c3', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 16384, "framework": "jax", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": true, "infeed": "resident", "threads": 2, "chips": 1}', 'out_of_memory', 'an allocation was refused', 12884901888, 30, 300, 'Test CPU', 'dad1c54398a190d2', 'default', 'node', '2026-01-01 09:00:53.167341+09', 4.32230435328);
INSERT INTO public.setbacks VALUES ('cc684bc9434a1fb0', '{"model": "fc", "model_axes": {"layers": 4, "nodes": 256, "input": 2000, "output": 1000}, "batch": 16384, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 'out_of_memory', 'an allocation was refused', 12884901888, 30, 300, 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:00:59.052922+09', 3.52230435328);
INSERT INTO public.setbacks VALUES ('1b8ebdada0628f3b', '{"model": "m.py:f", "model_axes": {"kind": "broken", "on": true, "rate": 0.5}, "batch": 2, "framework": "torch", "mode": "train", "optimizer": "rmsprop", "precision": "fp32", "compile": false, "infeed": "resident", "threads": 2, "chips": 1}', 'error', 'm.py:1: ValueError', 12884901888, 30, 300, 'Test CPU', 'ad32c72eeb80f77b', 'default', 'node', '2026-01-01 09:00:59.453322+09', 0.40040000000000003);
INSERT INTO public.sweep_devices VALUES ('grid', 'Test CPU', 10);
INSERT INTO public.sweep_devices VALUES ('defaults', 'Test GPU', 19);
INSERT INTO public.sweep_devices VALUES ('search', 'Test CPU', 2);
INSERT INTO public.sweep_devices VALUES ('offload', 'Test CPU', 8);
INSERT INTO public.sweep_files VALUES ('grid', 'm.py', '\x64656620662862617463683d322c20726174653d302e352c206b696e643d2777696465272c206f6e3d54727565293a202e2e2e');
INSERT INTO public.sweep_files VALUES ('offload', 'bus.txt', '\x3020310a3120330a322032');
INSERT INTO public.sweeps VALUES ('grid', '\x0a677269643a0a20202d207b6d6f64656c3a2066632c206e6f6465733a203235362c2062617463683a205b382c2033323736382c206d61785d2c206672616d65776f726b3a205b746f7263682c206a61785d7d0a20202d207b6d6f64656c3a2066632c20707265636973696f6e3a205b626631362c20746633325d2c206d6f64653a20666f72776172642c20746872656164733a20312c20696e666565643a20686f73747d0a20202d207b6d6f64656c3a206d2e70793a662c206b696e643a205b776964652c2062726f6b656e5d7d0a6d6561737572653a207b726f756e64733a20332c20627265616b646f776e3a20747275657d0a7072696365733a207b6370753a20327d0a', 10, 'default', NULL, NULL, NULL, NULL, '2027-01-01 21:04:41.994808+09');
INSERT INTO public.sweeps VALUES ('defaults', '\x677269643a207b6d6f64656c3a205b66632c20636e6e2c20726e6e2c207472616e73666f726d65722c206c656e65742c20616c65786e65742c206175746f656e636f6465722c20696d64625f6c73746d2c206f766572666561742c2076676731362c20646565705f7370656563682c207265736e657435302c206e696e2c2063686169722c20706978327069782c20726574696e616e65742c2064656e73656e65742c206d6f62696c656e65742c2073717565657a656e65745d7d0a6d61785f737465703a203168', 19, 'default', NULL, NULL, NULL, NULL, '2027-01-01 21:04:42.108029+09');
INSERT INTO public.sweeps VALUES ('search', '\x677269643a207b6d6f64656c3a2066632c206e6f6465733a205b382c2031362c2033325d7d0a7365617263683a207b6d6178696d697a653a207468726f7567687075742c20747269616c733a20327d', 2, 'default', NULL, NULL, NULL, NULL, '2027-01-01 21:04:42.207298+09');
INSERT INTO public.sweeps VALUES ('offload', '\x6f66666c6f61643a0a20206d6f62696c653a207b6465766963653a206370752c20746872656164733a20312c20706f7765725f773a20327d0a2020636c6f75643a207b6465766963653a206370752c2073706565643a2031307d0a677269643a0a20206d6f64656c3a205b6c656e65742c20616c65786e65745d0a20206e6574776f726b3a205b7b6e616d653a206275732c2075705f74726163653a206275732e7478742c20646f776e5f6d6270733a20392c20726164696f3a2034672c207461696c3a20747275657d2c20776966695d0a20206d696e696d697a653a205b6c6174656e63792c20656e657267795d0a20207665726966793a2074727565', 8, 'default', NULL, NULL, NULL, NULL, '2027-01-01 21:04:42.254965+09');
INSERT INTO public.trials VALUES ('7e1d7f72e024939f', '20187a8fca566380', 0, 'layers', '{"input_bytes": 1000000, "input_quantized_bytes": 250008, "layers": [["conv0", ["input"], 400, 108, 0, 0.001, 0], ["head", ["conv0"], 40, 18, 0, 1.0, 0]], "encode_s_a_byte": 1e-09, "decode_s_a_byte": 1e-09, "loss_s": 0, "watts": null}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:09.664358+09', 0.40058344);
INSERT INTO public.trials VALUES ('86dda9a5f232f731', '453101a72ee582d2', 0, 'layers', '{"input_bytes": 1000000, "input_quantized_bytes": 250008, "layers": [["conv0", ["input"], 400, 108, 0, 0.0005, 0], ["head", ["conv0"], 40, 18, 0, 0.5, 0]], "encode_s_a_byte": 1e-09, "decode_s_a_byte": 1e-09, "loss_s": 0, "watts": null}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:10.064942+09', 0.40058344);
INSERT INTO public.trials VALUES ('256a776460f67130', 'a547327e32a60119', 0, 'split', '{"runs": [[1.0, 0.2, 0.5]]}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:10.465525+09', 0.40058344);
INSERT INTO public.trials VALUES ('ad37cee4e4466c43', '19f89077a611315b', 0, 'split', '{"runs": [[1.0, 0.2, 0.5]]}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:10.866108+09', 0.40058344);
INSERT INTO public.trials VALUES ('c21449a764f8b183', '82d8928d48d69081', 0, 'split', '{"runs": [[1.0, 0.2, 0.5]]}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:11.266692+09', 0.40058344);
INSERT INTO public.trials VALUES ('52845f54bd363b61', '493b541e97c77e50', 0, 'layers', '{"input_bytes": 1000000, "input_quantized_bytes": 250008, "layers": [["conv0", ["input"], 400, 108, 0, 0.001, 0], ["head", ["conv0"], 40, 18, 0, 1.0, 0]], "encode_s_a_byte": 1e-09, "decode_s_a_byte": 1e-09, "loss_s": 0, "watts": null}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:11.725044+09', 0.45835254528);
INSERT INTO public.trials VALUES ('cb733cab93633658', '06c78bf9fa96ada4', 0, 'layers', '{"input_bytes": 1000000, "input_quantized_bytes": 250008, "layers": [["conv0", ["input"], 400, 108, 0, 0.0005, 0], ["head", ["conv0"], 40, 18, 0, 0.5, 0]], "encode_s_a_byte": 1e-09, "decode_s_a_byte": 1e-09, "loss_s": 0, "watts": null}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:12.183397+09', 0.45835254528);
INSERT INTO public.trials VALUES ('79b33e445c71b23f', '67310b5e1bc5e01f', 0, 'split', '{"runs": [[1.0, 0.2, 0.5]]}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:12.64175+09', 0.45835254528);
INSERT INTO public.trials VALUES ('8656ce0d305fa07b', '93c221b890c108af', 0, 'split', '{"runs": [[1.0, 0.2, 0.5]]}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:13.100102+09', 0.45835254528);
INSERT INTO public.trials VALUES ('e85f53b42f411bd2', '65400761291b598d', 0, 'split', '{"runs": [[1.0, 0.2, 0.5]]}', 'Test CPU', 'ce8622054fc518aa', 'default', 'node', '2026-01-01 09:09:13.558455+09', 0.45835254528);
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
