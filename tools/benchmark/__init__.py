"""Speed and memory through each interface: python -m tools.benchmark {apply,scan,run,latency,web}"""
