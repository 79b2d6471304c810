"""Speed and memory through each interface: python -m tools.benchmark {motion,apply,scan,run,latency,web,history}"""
