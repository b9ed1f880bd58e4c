"""What batchdev.aio, run_async() and map_async() are built on."""
