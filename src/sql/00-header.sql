\echo Use "CREATE EXTENSION snowflake" to load this file. \quit

