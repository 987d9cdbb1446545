package system

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

faults := data.rule.faults(input.request.object)

response := {"uid": input.request.uid, "allowed": true} if count(faults) == 0

else := {"uid": input.request.uid, "allowed": false, "status": {"message": concat("\n", faults)}}
